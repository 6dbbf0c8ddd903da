// Numbers, times and names as short phrases.
export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
/** `2 notes · 1 guard`, from a count for each noun. What there is none of is left out. */
export const tally = (counts) =>
  Object.entries(counts).filter(([, value]) => value).map(([noun, value]) => counted(value, noun)).join(" · ");

export function ago(time, now) {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** A long text's first lines. One that is barely longer than those stays whole. */
export function opening(text) {
  const [start] = text.match(/^(?:[^\n]*\n?){0,8}/)[0].match(/^(?:.{0,400}$|.{360,400}(?=\s)|.{400})/su);
  const rest = text.slice(start.length).trimEnd();
  return rest.length > 100 || rest.split("\n").length > 3 ? `${start.trimEnd()}…` : text;
}

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const pathOf = (fqn) => (fqn.includes("::") ? fqn.slice(0, fqn.lastIndexOf("::")) : fqn);
/** `Cart.total` for `src/cart.py::Cart.total`, and `cart.py` for `src/cart.py`. */
export const nameOf = (fqn) => (fqn.includes("::") ? fqn.slice(fqn.lastIndexOf("::") + 2) : baseName(fqn));

/** Spell out the characters that could make code read otherwise than it runs. */
export const visible = (text) =>
  text.replace(
    /[\0-\x08\x0b\x0e-\x1f\x7f\u200b\u202a-\u202e\u2066-\u2069]|\r(?!\n|$)/g,
    (character) => `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`,
  );
