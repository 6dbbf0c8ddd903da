import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import { readdirSync, readFileSync } from "node:fs";
import typescript from "typescript-eslint";

// Like tsc, it checks those of the dashboard's files that ask for it in their first line.
const STATIC = "src/remora/web/static";
const unchecked = readdirSync(STATIC, { recursive: true })
  .map((path) => `${STATIC}/${path}`)
  .filter((path) => path.endsWith(".js") && !readFileSync(path, "utf8").startsWith("// @ts-check"));

export default defineConfig([
  globalIgnores([".*/", "editors/vscode/dist/", "tests/fixtures/", ...unchecked]),
  { plugins: { js }, extends: ["js/recommended"], languageOptions: { globals: globals.browser } },
  {
    files: ["editors/vscode/src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
]);
