// Doing things: buttons and forms that call the daemon, and say how it went.
import { refresh } from "./live.js";
import "./refocus.js";
import "./repeats.js";
import { store } from "./store.js";
import { html, useLayoutEffect, useRef, useState } from "./ui.js";
import { Failure } from "./widgets.js";

const TOAST_MS = 4000;
const toast = store("");
let toastTimer;

export const Toast = () => html`<div class="toast" role="status">${toast.use()}</div>`;

/** `run(work, done)` awaits `work()`, and then announces `done` or fills `failure`. */
function useAction() {
  const [error, setError] = useState(null);
  const [busy, setBusy] = useState(false);
  // State changes only with the next render, which a second press can beat.
  const isRunning = useRef(false);
  async function run(work, done) {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    setError(null);
    try {
      await work();
      toast.set(done ?? "");
      clearTimeout(toastTimer);
      toastTimer = setTimeout(() => toast.set(""), TOAST_MS);
    } catch (failed) {
      setError(failed.message);
    }
    isRunning.current = false;
    setBusy(false);
    refresh();
  }
  return { run, busy, failure: html`<${Failure} text=${error} />` };
}

/** A button that awaits `work()`. It belongs in `.buttons`, which has room for its failure. */
export function Action({ work, done, tone, children }) {
  const { run, busy, failure } = useAction();
  return html`<button class=${tone} aria-disabled=${busy} onClick=${() => run(work, done)}>${children}</button>${failure}`;
}

/** As `useState` for a text that the tab keeps under `name`. */
export function useDraft(name) {
  const [text, setText] = useState(() => sessionStorage.getItem(name) ?? "");
  function write(value) {
    setText(value);
    sessionStorage.setItem(name, value);
  }
  return [text, write];
}

/** A text box whose draft, kept under the name `draft`, outlasts refreshes, reloads and a failed `send(text)`. */
export function Compose({ draft, label, placeholder, button, send, done, optional, focused, children }) {
  const [text, write] = useDraft(draft);
  const { run, busy, failure } = useAction();
  const box = useRef();
  useLayoutEffect(() => {
    if (focused) box.current.focus();
  }, []);
  function submit(event) {
    event.preventDefault();
    const typed = box.current.value;
    if (!optional && !typed.trim()) return box.current.focus();
    run(async () => {
      await send(typed.trim());
      const now = sessionStorage.getItem(draft) ?? "";
      write(now.startsWith(typed) ? now.slice(typed.length) : now);
    }, done);
  }
  const onKeyDown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event);
  return html`<form class="compose" onSubmit=${submit}>
    <textarea ref=${box} rows="2" aria-label=${label} placeholder=${placeholder} value=${text}
      onInput=${(event) => write(event.target.value)} onKeyDown=${onKeyDown}></textarea>
    <div class="buttons">${children}<button class="primary" aria-disabled=${busy}>${button}</button></div>
    ${failure}
  </form>`;
}

/** Buttons for a decision. Rejecting first asks for a reason, which may stay empty. */
export function Decide({ id, reject, children }) {
  const [isAsking, setAsking] = useDraft(`reject:${id}:open`);
  const opener = useRef();
  // A form that a reload has brought back does not take the focus.
  const wasPressed = useRef(false);
  function ask(value) {
    wasPressed.current = true;
    setAsking(value);
  }
  useLayoutEffect(() => {
    if (!isAsking && wasPressed.current) opener.current.focus();
  }, [isAsking]);
  if (!isAsking) {
    return html`<div class="buttons"><button ref=${opener} onClick=${() => ask("on")}>Reject…</button>${children}</div>`;
  }
  return html`<${Compose} draft="reject:${id}" label="Reason" placeholder="Why not? The agent is told. (Optional)"
    button="Reject" done="Rejected." optional focused=${wasPressed.current} send=${(reason) => reject(reason ? { reason } : {})}>
    <button type="button" onClick=${() => ask("")}>Cancel</button>
  <//>`;
}
