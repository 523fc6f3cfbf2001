// Small helpers over the DOM.

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement | null}
 */
export function one(selector, within = document) {
  return within.querySelector(selector);
}

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement[]}
 */
export function all(selector, within = document) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector))];
}

/**
 * Listens on the document, so that it also serves what is loaded later. A failure is told to the reader.
 * @template {keyof DocumentEventMap} Name
 * @param {Name} name
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Name]) => unknown} handle
 */
export function on(name, selector, handle) {
  document.addEventListener(name, (event) => {
    const element = event.target instanceof Element ? event.target.closest(selector) : null;
    // With a modifier, a click on a link opens a tab.
    const isForBrowser = event instanceof MouseEvent && (event.metaKey || event.ctrlKey || event.shiftKey);
    if (element instanceof HTMLElement && !isForBrowser && !event.defaultPrevented) {
      void attempt(() => handle(element, event));
    }
  });
}

/** @param {() => unknown} work */
export async function attempt(work) {
  try {
    await work();
  } catch (error) {
    if (error instanceof Error && error.name !== "AbortError") {
      say("");
      showFailure(error.message);
    }
  }
}

/**
 * A failure stays until it is dismissed, or a later request succeeds.
 * @param {string} message empty to take it away
 */
export function showFailure(message) {
  one("#failure")?.toggleAttribute("hidden", !message);
  one("#failure span")?.replaceChildren(message);
}

let silence = 0;

/**
 * Shows a message for a while, and has screen readers read it.
 * @param {string} message
 */
export function say(message, milliseconds = 2500) {
  const status = one("#status");
  status?.replaceChildren(message);
  clearTimeout(silence);
  silence = setTimeout(() => status?.replaceChildren(), milliseconds);
}

/** @param {Element | null | undefined} element */
export function href(element) {
  return new URL(element?.getAttribute("href") ?? "", location.href);
}
