// Source and diffs. Prism only splits the text into tokens; it never writes markup.
import { html, useLayoutEffect, useMemo, useRef } from "./ui.js";
import "./vendor/prism.js";
import "./vendor/prism-python.js";
import "./vendor/prism-clike.js";
import "./vendor/prism-markup.js";
import "./vendor/prism-javascript.js";
import "./vendor/prism-typescript.js";
import "./vendor/prism-jsx.js";
import "./vendor/prism-tsx.js";
import "./vendor/prism-go.js";
import "./vendor/prism-rust.js";
import "./vendor/prism-java.js";
import { useFirst } from "./widgets.js";
import { visible } from "./words.js";

const LINES_AT_FIRST = 300;
const LINES_AFTER_SOUGHT = 40;
const LONGEST_HIGHLIGHTED = 400_000;

const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/).map(visible);

/** Prism's grammar for an agent's code. Plain text has none. */
function grammarOf({ language, file_path }) {
  if (language === "text") return undefined;
  // Only a .tsx file may hold elements: in other TypeScript, `<T>` is a type.
  return Prism.languages[language === "javascript" ? "jsx" : file_path.endsWith(".tsx") ? "tsx" : language];
}

/** The children of each line. A token may span several. */
function highlighted(text, grammar) {
  const lines = [[]];
  function add(token, type) {
    if (Array.isArray(token)) return token.forEach((each) => add(each, type));
    if (typeof token !== "string") return add(token.content, token.type);
    token.split("\n").forEach((part, index) => {
      if (index) lines.push([]);
      if (part) lines.at(-1).push(type ? html`<span class="t-${type}">${part}</span>` : part);
    });
  }
  add(!grammar || text.length > LONGEST_HIGHLIGHTED ? text : Prism.tokenize(text, grammar));
  return lines;
}

/** `marked` holds the numbers of the lines that have findings. Each new `sought`, a `{line}`, is scrolled to. */
export function Source({ agent, source, start, marked, sought }) {
  const grammar = grammarOf(agent);
  const box = useRef();
  const needed = sought ? sought.line - start + LINES_AFTER_SOUGHT : 0;
  const [shown, more] = useFirst(useMemo(() => linesOf(source), [source]), LINES_AT_FIRST, { least: needed });
  const code = useMemo(
    () => html`<code>${highlighted(shown.join("\n"), grammar).map(
      (line, index) => html`<span class="line ${marked.includes(start + index) ? "marked" : ""}"
        aria-current=${start + index === sought?.line ? "location" : undefined} data-gutter=${start + index}>${line}${"\n"}</span>`,
    )}</code>`,
    [source, grammar, shown.length, start, marked.join(), sought],
  );
  useLayoutEffect(() => {
    const line = box.current.querySelector("[aria-current]");
    if (!line) return;
    // The box centres the line, and the page moves no further than it must, so that the finding may stay in sight.
    box.current.scrollTop += line.getBoundingClientRect().top - box.current.getBoundingClientRect().top - box.current.clientHeight / 2;
    line.scrollIntoView({ block: "nearest", inline: "start" });
    box.current.focus({ preventScroll: true });
  }, [sought]);
  return html`<pre ref=${box} class="code source" tabindex="0">${code}</pre>${more}`;
}

const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

export function Diff({ diff }) {
  const lines = linesOf(diff);
  const [shown, more] = useFirst(lines.slice(Math.max(0, lines.findIndex((line) => line.startsWith("@@")))), 80);
  const row = (line) => {
    const kind = DIFF_CLASSES[line[0]] ?? "";
    const [sign, text] = kind === "hunk" ? ["", line] : [line[0], line.slice(1)];
    return html`<span class="line ${kind}" data-gutter=${sign}>${text}${"\n"}</span>`;
  };
  return html`<pre class="code diff" tabindex="0"><code>${shown.map(row)}</code></pre>${more}`;
}
