// Search as you type, over names and notes.
import { get } from "./api.js";
import { agentUrl, go } from "./router.js";
import { html, useLayoutEffect, useRef, useState } from "./ui.js";
import { Empty, Pending, Tag } from "./widgets.js";
import { nameOf, pathOf, visible } from "./words.js";

const PAUSE_MS = 60;
const RETRY_MS = 1000;
const LOOSE = { near: "Near matches, a letter away from what you typed", partial: "Partial matches, with only some of the words" };
const urlOf = (item) => (item.agent_id ? agentUrl(item.agent_id) : "/needs");

export function Search() {
  const [text, setText] = useState("");
  const [found, setFound] = useState({});
  const [chosen, setChosen] = useState(0);
  const [isOpen, setOpen] = useState(false);
  const box = useRef();
  // Enter may come before the results do. It then means the best match for what was typed.
  const entered = useRef(null);
  const query = text.trim();
  const items = found.items ?? [];

  function open(item) {
    setText("");
    box.current.blur();
    go(urlOf(item));
  }

  useLayoutEffect(() => {
    function focus(event) {
      if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("textarea, [type=search]")) return;
      event.preventDefault();
      box.current.focus();
      box.current.select();
    }
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);

  useLayoutEffect(() => {
    if (!query) return setFound({});
    let isOver;
    let timer = setTimeout(async function ask() {
      const answer = await get(`/search?limit=12&${new URLSearchParams({ q: query })}`).catch((error) => ({ error }));
      if (isOver) return;
      setFound({ ...answer, query });
      setChosen(0);
      if (entered.current === query && answer.items?.length) open(answer.items[0]);
      entered.current = null;
      if (answer.error && [undefined, 503].includes(answer.error.status)) timer = setTimeout(ask, RETRY_MS);
    }, PAUSE_MS);
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [query]);

  useLayoutEffect(() => {
    document.getElementById(`result-${chosen}`)?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && items.length) {
      event.preventDefault();
      setChosen((chosen + step + items.length) % items.length);
    } else if (event.key === "Enter" && !event.isComposing) {
      if (found.query !== query) entered.current = query;
      else if (items[chosen]) open(items[chosen]);
    } else if (event.key === "Escape") {
      event.preventDefault();
      setText("");
      box.current.blur();
    }
  }

  const isShown = isOpen && query !== "";
  const result = (item, index) => html`
    ${LOOSE[item.match] !== LOOSE[items[index - 1]?.match] && html`<li class="divider" role="presentation">${LOOSE[item.match] ?? "Matches as you typed it"}</li>`}
    <li id="result-${index}" role="option" aria-selected=${index === chosen}
      onPointerMove=${() => setChosen(index)} onClick=${() => open(item)}>
      <span class="name">${nameOf(item.fqn)}</span>
      <span class="path">${pathOf(item.fqn)}:${item.line}</span>
      <${Tag} tone=${item.text ? "note" : ""}>${item.kind}<//>
      ${item.text && html`<span class="excerpt">${item.text}</span>`}
      ${item.commit && html`<span class="excerpt">${item.commit.slice(0, 10)} ${visible(item.excerpt || item.subject)}</span>`}
    </li>`;
  return html`<div class="search" role="search">
    <input ref=${box} type="search" role="combobox" aria-label="Search code and notes" aria-controls="results"
      aria-expanded=${isShown} aria-activedescendant=${isShown && items.length ? `result-${chosen}` : undefined}
      placeholder="Search functions, classes, files, notes and commits" autocomplete="off" spellcheck=${false} value=${text}
      onInput=${(event) => setText(event.target.value)} onKeyDown=${onKeyDown}
      onFocus=${() => setOpen(true)} onBlur=${() => setOpen(false)} />
    <kbd aria-hidden="true">/</kbd>
    <div class="results" hidden=${!isShown} tabindex="-1" onMouseDown=${(event) => event.preventDefault()}>
      <ul id="results" role="listbox" aria-label="Results">${items.map(result)}</ul>
      ${!found.items && html`<${Pending} error=${found.error} />`}
      ${found.items?.length === 0 && html`<${Empty} text="Nothing matches. Try the start of a name, or a word from a note or a commit." />`}
      ${found.not_followed && html`<${Empty} text=${found.not_followed.join(" ")} />`}
    </div>
  </div>`;
}
