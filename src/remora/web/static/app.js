// The frame around every view.
import { Toast } from "./actions.js";
import { useKeys } from "./keys.js";
import { connect, connection, refresh, useLive } from "./live.js";
import { Activity } from "./map/activity.js";
import { address, isOnTop, leave, route, useTitle } from "./router.js";
import { Search } from "./search.js";
import { store } from "./store.js";
import { html, render, useLayoutEffect, useRef } from "./ui.js";
import { Notice, Pending } from "./widgets.js";
import { number } from "./words.js";

const STATES = { connecting: "Connecting", live: "Live", offline: "Offline", "signed-out": "Signed out" };

const PAGES_AFTER_MS = 1000;
const WORKERS_MS = 5000;
const pages = store({});
const loadPages = () => import("./pages.js").then(pages.set, () => pages.set({ hasFailed: true }));

function SignedOut() {
  useTitle("Signed out");
  return html`<${Notice} title="You are signed out" text="Run \`remora open\` in your project to sign in." />`;
}

function Nowhere() {
  useTitle("No such page");
  return html`<${Notice} title="No such page" text="Press \`/\` to search, or go back to the map." />`;
}

function View({ view, rest, status }) {
  const { Needs, Story, Task, hasFailed } = pages.use();
  const isLive = connection.use() === "live";
  const project = status?.project.split(/[\\/]/).pop() ?? "…";
  if (view === "map") return html`<${Activity} path=${rest} project=${project} skipped=${status?.skipped} />`;
  if (!Story) {
    // A browser does not ask again for a module that once failed to load.
    if (!hasFailed) loadPages();
    else if (isLive) return html`<div class="notice"><button onClick=${() => location.reload()}>Load this view again</button></div>`;
    return html`<${Pending} />`;
  }
  if (view === "needs") return html`<${Needs} status=${status} />`;
  if (view === "agents" && rest) return html`<${Story} key=${rest} id=${rest} project=${project} usage=${status?.usage} />`;
  if (view === "tasks" && rest) return html`<${Task} key=${rest} id=${rest} />`;
  return html`<${Nowhere} />`;
}

/** No event tells of a worker that comes or goes, so this asks again now and then. */
function Workers({ alive, queued, running, error }) {
  useLayoutEffect(() => {
    const timer = setInterval(() => document.hidden || refresh(), WORKERS_MS);
    return () => clearInterval(timer);
  }, []);
  const count = `${number(alive.length)} worker${alive.length === 1 ? "" : "s"}`;
  const title = error ?? [`${number(running)} running`, ...alive.map(({ name, model }) => `${name}: ${model}`)].join("\n");
  return html`<span class="state workers ${alive.length ? "live" : "offline"}" title=${title}>
    ${error ? "Workers out of reach" : `${count}, ${number(queued)} queued`}
  </span>`;
}

function App() {
  const { view, rest } = route(address.use());
  const state = connection.use();
  const status = useLive("/status").data;
  const main = useRef();
  useLayoutEffect(() => {
    // The link that led here is gone with its view, and a screen reader would be left nowhere.
    if (status && document.activeElement === document.body) main.current.focus({ preventScroll: true });
  }, [view, rest]);
  useKeys((key) => {
    if (key !== "Escape" || !isOnTop(view)) return false;
    leave(view === "tasks" ? "/needs" : (main.current.querySelector(".crumbs a:last-child")?.getAttribute("href") ?? "/"));
    return true;
  });
  const needs = status ? status.needs.findings + status.needs.proposals + status.needs.tasks : 0;
  const current = (...views) => (views.includes(view) ? "page" : undefined);
  return html`
    <button class="skip" onClick=${() => main.current.focus()}>Skip to content</button>
    <header class="top">
      <span class="brand"><img src="/static/icon.svg" alt="" width="26" height="26" /><span>Remora</span></span>
      <nav aria-label="Views">
        <a href="/" aria-current=${current("map")}>Map</a>
        <a href="/needs" aria-current=${current("needs", "tasks")}>
          Needs me${needs > 0 && html`<span class="count urgent">${number(needs)}</span>`}
        </a>
      </nav>
      <${Search} />
      ${status?.workers && html`<${Workers} ...${status.workers} />`}
      <span class="state ${state}" role="status">${STATES[state]}</span>
    </header>
    ${state === "offline" && html`<p class="banner" role="alert">
      The daemon does not answer, so this may be out of date. Run <code>remora serve</code>, or resume it if it is suspended, and the page reconnects.
    </p>`}
    <main ref=${main} tabindex="-1">
      ${state === "signed-out" ? html`<${SignedOut} />` : html`<${View} view=${view} rest=${rest} status=${status} />`}
    </main>
    <${Toast} />`;
}

connect();
setTimeout(loadPages, PAGES_AFTER_MS);
render(html`<${App} />`, document.getElementById("app"));
