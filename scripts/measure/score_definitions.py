"""How many of the TypeScript compiler's definitions get agents: `score_definitions.py PATH --typescript FOLDER`.

FOLDER is that of npm's `typescript@5`. A definition is found if an agent has its name and spans its line. Files that
only one of the two accepts are listed too.
"""

import argparse
import json
import subprocess
from pathlib import Path
from urllib.parse import unquote

from remora import languages
from score_formatters import source_files

# For each path on stdin: null if it does not parse, or else the name and the line of each definition.
_COMPILER = """
const ts = require(process.argv[1]), fs = require("fs");
const declares = [ts.isFunctionDeclaration, ts.isMethodDeclaration, ts.isAccessor, ts.isClassDeclaration,
  ts.isInterfaceDeclaration, ts.isTypeAliasDeclaration, ts.isEnumDeclaration];
const binds = [ts.isVariableDeclaration, ts.isPropertyDeclaration, ts.isPropertyAssignment];
const isCode = (node) =>
  node && [ts.isArrowFunction, ts.isFunctionExpression, ts.isClassExpression].some((is) => is(node));
function nameOf(node) {
  if (ts.isConstructorDeclaration(node)) return "constructor";
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken && isCode(node.right)) {
    const name = (node.left.name ?? node.left).escapedText && (node.left.name ?? node.left).text;
    return name === "exports" ? node.right.name?.text : name;
  }
  if (declares.some((is) => is(node)) || (binds.some((is) => is(node)) && isCode(node.initializer)))
    return node.name?.text;
}
console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map((path) => {
  const file = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true), found = [];
  (function visit(node) {
    const name = nameOf(node);
    if (name) found.push([name, file.getLineAndCharacterOfPosition((node.name ?? node).getStart()).line + 1]);
    ts.forEachChild(node, visit);
  })(file);
  return file.parseDiagnostics.length ? null : found;
})));
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--typescript", type=Path, required=True)
    options = parser.parse_args()
    paths = list(source_files(options.path, ["typescript", "javascript"]))
    command = ["node", "-e", _COMPILER, options.typescript.resolve()]
    answers = json.loads(subprocess.check_output(command, cwd=options.path, input=json.dumps(paths), text=True))
    total = found = 0
    for path, expected in zip(paths, answers, strict=True):
        file, *nodes = languages.parse(path, (options.path / path).read_bytes())
        if (expected is None) != bool(file.error):
            print(f"refused   {path}: {file.error}" if file.error else f"accepted  {path}")
        for name, line in expected or ():
            is_found = any(unquote(each.name) == name and each.start_line <= line <= each.end_line for each in nodes)
            total, found = total + 1, found + is_found
            if not is_found and not file.error:
                print(f"missed    {path}:{line} {name}")
    print(f"{found} of {total} definitions in {len(paths)} files are found ({found / total:.2%}).")


if __name__ == "__main__":
    main()
