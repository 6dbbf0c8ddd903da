// The address of each view, and moving between them without loading the page again.
import { store } from "./store.js";
import { useLayoutEffect } from "./ui.js";

export const address = store(location.pathname);
/** Replaced at each move. `from` is the address that was left, and `isReturn` says that it was by Back or Forward. */
export const visit = store({});

export const mapUrl = (path) => (path ? `/map/${path.split("/").map(encodeURIComponent).join("/")}` : "/");
export const agentUrl = (id) => `/agents/${encodeURIComponent(id)}`;
export const taskUrl = (id) => `/tasks/${encodeURIComponent(id)}`;

/** The view that an address names, and the rest of the address. */
export function route(pathname) {
  try {
    const [, view, ...rest] = pathname.split("/").map(decodeURIComponent);
    return { view: view || "map", rest: rest.filter(Boolean).join("/") };
  } catch {
    return { view: null, rest: "" };
  }
}

/** Stories and tasks lie on top of the map or the list that led to them. */
export const isOnTop = (view) => view === "agents" || view === "tasks";

function arrive(isReturn) {
  visit.set({ from: address.get(), isReturn });
  address.set(location.pathname);
}

export function go(url) {
  if (url === location.pathname) return;
  const below = isOnTop(route(address.get()).view) ? history.state?.below && history.state.below + 1 : 1;
  history.pushState({ below }, "", url);
  arrive(false);
  scrollTo(0, 0);
}

let hasLeft;

/** Go back to the view below this one. If the tab began on top, there is none, and `url` stands in. */
export function leave(url) {
  // Going back takes a moment, and a second call meanwhile would go twice as far.
  if (hasLeft === visit.get()) return;
  hasLeft = visit.get();
  const { below } = history.state ?? {};
  if (below && below < history.length) history.go(-below);
  else go(url);
}

/** Correct the present address, without a step in the history. */
export function redirect(url) {
  history.replaceState(null, "", url);
  address.set(location.pathname);
}

export function useTitle(title) {
  useLayoutEffect(() => {
    document.title = `${title} · Remora`;
  }, [title]);
}

addEventListener("popstate", () => arrive(true));
addEventListener("click", (event) => {
  const url = event.target.closest("a")?.getAttribute("href");
  if (!url?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(url);
});
