// Moving by keyboard. The keys are listed in templates/parts/keys.html.

import { expand, reveal } from "./cards.js";
import { all, attempt, one } from "./dom.js";

/**
 * Goes to the next or previous of these: from the focus if that is in sight, else from the top of the window.
 * @param {string} selector
 * @param {1 | -1} direction
 */
function move(selector, direction) {
  const stops = direction > 0 ? all(selector) : all(selector).reverse();
  const active = document.activeElement ?? document.body;
  const { top, bottom } = active.getBoundingClientRect();
  const isInSight = active !== document.body && bottom > 0 && top < innerHeight;
  const beyond = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = stops.find((stop) =>
    isInSight
      ? active.compareDocumentPosition(stop) & beyond && !stop.contains(active)
      : stop.getBoundingClientRect().top * direction > 0,
  );
  if (next) {
    reveal(next);
  } else if (direction > 0) {
    one("#cards + .pager [rel=next]")?.click();
  }
}

/** The focused card, or else the first in sight. */
function currentCard() {
  const inSight = all(".card").filter((card) => {
    const { top, bottom } = card.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  return inSight.find((card) => card.contains(document.activeElement)) ?? inSight[0];
}

/** @param {(card: HTMLElement) => unknown} act */
function withCard(act) {
  const card = currentCard();
  return card && act(card);
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  j: () => move("[data-stop]", 1),
  k: () => move("[data-stop]", -1),
  n: () => move(".finding", 1),
  p: () => move(".finding", -1),
  v: () =>
    withCard((card) => {
      card.focus({ preventScroll: true });
      one(".viewed", card)?.click();
    }),
  e: () => withCard(expand),
  s: () => one(".layouts a:not([aria-current])")?.click(),
  "/": () => one("#search")?.focus(),
  "?": () => document.querySelector("dialog")?.showModal(),
};

document.addEventListener("keydown", (event) => {
  const field = event.target instanceof HTMLElement ? event.target.closest("input, select, textarea") : null;
  if (field instanceof HTMLElement && event.key === "Escape") {
    event.preventDefault();
    field.blur();
  }
  const act = KEYS[event.key];
  if (act && !field && !event.ctrlKey && !event.metaKey && !event.altKey && !one("dialog[open]")) {
    event.preventDefault();
    void attempt(act);
  }
});
