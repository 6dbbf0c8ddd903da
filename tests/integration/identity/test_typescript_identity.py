"""TypeScript and JavaScript keep their agents through renames and moves."""

import pytest

TOTAL = """\
export function total(items: Item[], rate: number): number {
  let sum = 0;
  for (const item of items) {
    if (item.taxable) sum += item.price * item.quantity * (1 + rate);
  }
  return Math.round(sum * 100) / 100;
}
"""
UNTYPED = TOTAL.replace(": Item[]", "").replace(": number", "")
ARROW = TOTAL.replace("function total", "const total = ").replace("): number {", "): number => {")
ROW = """\
export const Row = ({ item, onRemove }: Props) => {
  const [open, setOpen] = useState(false);
  return <li className="row" onClick={() => setOpen(!open)}>{item.title}<Trash onClick={onRemove} /></li>;
};
"""
MENU = """\
export const Menu = ({ links }: Props) => {
  const [query, setQuery] = useState("");
  return <nav className="menu"><input onChange={(e) => setQuery(e.target.value)} />{links.map(render)}</nav>;
};
"""
LOAD = """\
export function load(items: Item[], url: string): number {
  const response = fetch(url, { method: "POST", body: JSON.stringify(items) });
  if (!response.ok) throw new Error("failed");
  return response.status;
}
"""
OTHER = "export function other() { return window.location.href }\n"
METHOD = "class Cart {\n" + TOTAL.replace("export function ", "") + "}\n"
SUM = TOTAL.replace("total", "sum_up")

# The fqn and its file's source, before and after.
FOLLOWED = {
    "rename": ("a.ts::total", TOTAL, "a.ts::sum_up", SUM),
    "move": ("a.ts::total", TOTAL, "b.ts::total", TOTAL),
    "rename and move": ("a.tsx::Row", ROW, "ui/b.tsx::Line", ROW.replace("Row", "Line")),
    "rename and edit": ("a.ts::total", TOTAL, "a.ts::sum_up", SUM.replace("item.taxable", "item.taxable && rate")),
    "rename and locals": ("a.ts::total", TOTAL, "a.ts::add", TOTAL.replace("total", "add").replace("sum", "all")),
    "rename, move and edit": ("a.tsx::Row", ROW, "b.tsx::Line", ROW.replace("Row", "Line").replace("false", "true")),
    "to arrow": ("a.ts::total", TOTAL, "a.ts::total", ARROW),
    "to arrow and rename": ("a.ts::total", TOTAL, "b.ts::sum_up", ARROW.replace("total", "sum_up")),
    "to memo": ("a.tsx::Row", ROW, "b.tsx::Line", ROW.replace("Row = ", "Line = memo(").replace("\n};", "\n});")),
    "to method": ("a.ts::total", TOTAL, "a.ts::Cart.total", METHOD),
    "to TypeScript": ("a.js::total", UNTYPED, "a.ts::total", TOTAL),
    "short, to TypeScript": (
        "a.js::add",
        "const add = (a, b) => a + b\n",
        "a.ts::add",
        "const add = (a: Big, b: Big): Promise<Big> => a + b\n",
    ),
    "to TypeScript and rename": ("a.js::total", UNTYPED, "b.ts::sum_up", SUM),
    "interface": (
        "a.ts::A",
        "interface A { id: string; price: number; tags: Tag[]; owner: User }\n",
        "b.ts::B",
        "type B = { id: string; price: number; tags: Tag[]; owner: User }\n",
    ),
}
NOT_FOLLOWED = {
    "another function": ("a.ts::total", TOTAL, "a.ts::load", LOAD),
    "another component": ("a.tsx::Row", ROW, "a.tsx::Menu", MENU),
    "another language": ("a.js::total", UNTYPED, "a.py::total", "def total(items, rate):\n    return 0\n"),
    "an empty one": ("a.ts::f", "function f(a: Request): void {}\n", "b.ts::g", "function g(b: Request): void {}\n"),
    "the same types": (
        "a.ts::f",
        "function f(a: Context<Env, Path>, b: Next): Promise<Response | undefined> { return a.json(b) }\n",
        "a.ts::g",
        "function g(a: Context<Env, Path>, b: Next): Promise<Response | undefined> { log(a) }\n",
    ),
}


def keeps_its_id(repo, old_fqn, old, new_fqn, new):
    old_path, new_path = (fqn.partition("::")[0] for fqn in (old_fqn, new_fqn))
    file = repo.write(old_path, old + OTHER)
    repo.apply()
    before = repo.ids()[old_fqn]
    if old_path.endswith(".js") or old_path == new_path:
        file.unlink()
        repo.write(new_path, new + ("" if new_path.endswith(".py") else OTHER))
    else:
        repo.write(old_path, OTHER)
        repo.write(new_path, new)
    repo.apply()
    return repo.ids()[new_fqn] == before


@pytest.mark.parametrize("case", FOLLOWED.values(), ids=FOLLOWED)
def test_the_same_code_keeps_its_agent(repo, case):
    assert keeps_its_id(repo, *case)


@pytest.mark.parametrize("case", NOT_FOLLOWED.values(), ids=NOT_FOLLOWED)
def test_other_code_does_not_take_it(repo, case):
    assert not keeps_its_id(repo, *case)
