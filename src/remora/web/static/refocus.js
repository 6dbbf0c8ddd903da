// @ts-check
// When what has the focus leaves a page, the nearest row or card takes it, so that the keyboard carries on from there.
// A button never does: the next Enter would press it.

/** @type {(Element | null)[]} Who would take over, the nearest first. Once an element has gone, its place is unknown. */
let heirs = [];

/**
 * @param {Element | null | undefined} element
 * @returns {(Element | null)[]}
 */
function around(element) {
  const part = element?.closest(".page li, .page .card, .page");
  if (!part) return [];
  if (part.matches(".page")) return [part];
  return [part, part.nextElementSibling, part.previousElementSibling, ...around(part.parentElement)];
}

/**
 * "Show more" goes once all is shown. What it added follows the last thing that was shown before.
 * @param {Element} element
 */
function lastShown(element) {
  const list = element.matches(".page .more") ? element.previousElementSibling : null;
  return list && (list.matches("pre") ? list : list.lastElementChild);
}

/** @type {Element | undefined} */
let focused;

addEventListener("focusin", ({ target }) => {
  if (!(target instanceof Element)) return;
  focused = target;
  heirs = [lastShown(target), ...around(target)];
});

new MutationObserver(() => {
  if (focused?.isConnected || document.activeElement !== document.body) return;
  const heir = heirs.find((each) => each?.isConnected && !each.matches("button"));
  if (!(heir instanceof HTMLElement)) return;
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}).observe(document.body, { childList: true, subtree: true });
