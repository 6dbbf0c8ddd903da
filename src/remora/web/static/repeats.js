// @ts-check
// A double click, or a held Enter, acts once. What answers the first press may put another control in the way of the
// second: the next row's "Dismiss", or "Accept" on the page that a link opened.

let beganOnControl = false;

/** @param {Event} event */
function ignore(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {MouseEvent} event */
function onPress(event) {
  // `detail` counts the clicks that the system takes for one gesture.
  if (event.detail <= 1) beganOnControl = event.target instanceof Element && event.target.closest("a, button, .pointer") !== null;
  else if (beganOnControl) ignore(event);
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const acts = event.key === "Enter" && !event.shiftKey && event.target instanceof Element && event.target.matches("button, textarea");
  if (acts && event.repeat) ignore(event);
}

addEventListener("mousedown", onPress, { capture: true });
addEventListener("click", onPress, { capture: true });
addEventListener("keydown", onKeyDown, { capture: true });
