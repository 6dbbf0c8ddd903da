// @ts-check
// Keys that belong to a view, and work wherever its focus is.
import { useLayoutEffect } from "./ui.js";

/** @param {Element | null} element */
export const isTextBox = (element) => element?.matches("textarea, select, input:not([type=checkbox], [type=radio])") ?? false;

/**
 * `handle` returns whether it took the key. It is not given a shortcut of the browser, or a key that a control took.
 * @param {(key: string, target: HTMLElement) => boolean} handle
 */
export function useKeys(handle) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function listener(event) {
      const target = /** @type {HTMLElement} */ (event.target);
      if (event.defaultPrevented || event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
      if (!isTextBox(target)) {
        if (handle(event.key, target)) event.preventDefault();
      } else if (event.key === "Escape") target.blur();
    }
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
