// An object's card: folding, loading the lines that were left out, and marking it as viewed.

import { all, href, on, one } from "./dom.js";
import { fetchPage, send } from "./pages.js";

/**
 * Fetches the lines that the page left out. Findings and open folds stay as they are.
 * @param {HTMLElement} diff
 * @returns {Promise<HTMLElement>} the diff that takes its place
 */
export async function complete(diff) {
  const link = one("a.fold", diff);
  if (!link) {
    return diff;
  }
  const anchor = diff.dataset.anchor ?? "";
  const url = href(link);
  url.searchParams.set("view", diff.matches(".split") ? "split" : "unified");
  const page = await fetchPage(url);
  const whole = one(`.diff[data-anchor="${anchor}"]`, page) ?? one(".diff", page);
  if (!whole) {
    throw new Error("The rest of this diff is no longer available. Reload the page.");
  }
  for (const number of all("a.n", whole)) {
    number.id = number.id.replace(whole.dataset.anchor ?? "", anchor);
    number.setAttribute("href", `#${number.id}`);
  }
  whole.dataset.anchor = anchor;
  const findings = all(".finding", diff);
  all(".finding", whole).forEach((finding, at) => finding.replaceWith(findings[at] ?? ""));
  for (const fold of all("details.fold", whole)) {
    fold.toggleAttribute("open", one(`details.fold[open][data-start="${fold.dataset.start}"]`, diff) !== null);
  }
  diff.replaceWith(whole);
  return whole;
}

/** @param {HTMLElement} card */
export async function expand(card) {
  setOpen(card, true);
  for (const diff of all(".diff", card)) {
    all("details.fold", await complete(diff)).forEach((fold) => fold.setAttribute("open", ""));
  }
}

/**
 * @param {Element} card
 * @param {boolean} isOpen
 */
function setOpen(card, isOpen) {
  one(".card-body", card)?.toggleAttribute("open", isOpen);
  if (!isOpen && card.getBoundingClientRect().top < 0) {
    card.scrollIntoView();
  }
}

/**
 * Opens whatever hides it.
 * @param {HTMLElement} element
 */
export function uncover(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
    fold.open = true;
  }
}

/**
 * Uncovers it, and goes there.
 * @param {HTMLElement} element
 */
export function reveal(element) {
  uncover(element);
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.matches("article, .finding, .n, #cards") ? "start" : "nearest" });
}

on("click", "a.fold", async (link, event) => {
  event.preventDefault();
  const diff = /** @type {HTMLElement} */ (link.closest(".diff"));
  one(`details.fold[data-start="${link.dataset.start}"]`, await complete(diff))?.setAttribute("open", "");
});

on("click", ".collapse", (button) => {
  setOpen(/** @type {Element} */ (button.closest(".card")), button.ariaExpanded !== "true");
});

document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target instanceof HTMLDetailsElement && target.matches(".card-body")) {
      target.parentElement?.querySelector(".collapse")?.setAttribute("aria-expanded", String(target.open));
    }
  },
  { capture: true },
);

on("submit", "form[data-viewed]", async (form, event) => {
  event.preventDefault();
  const [button, card] = [one("button", form), form.closest(".card")];
  if (!button || !card) {
    return;
  }
  const isViewed = button.ariaPressed !== "true";
  const body = new URLSearchParams({ viewed: String(isViewed) });
  const action = new URL(form.getAttribute("action") ?? "", location.href);
  const response = await send(action, { method: "POST", body, redirect: "manual" });
  if (response.type !== "opaqueredirect") {
    throw new Error("The Viewed mark could not be saved. Reload the page.");
  }
  if (button.ariaPressed === String(isViewed)) {
    return;
  }
  button.ariaPressed = String(isViewed);
  setOpen(card, !isViewed);
  one("header .badge.solid", card)?.remove();
  one(`.tree a[href$="#${card.id}"]`)?.classList.toggle("seen", isViewed);
  const count = one("#viewed-count");
  count?.replaceChildren(String(Number(count.textContent) + (isViewed ? 1 : -1)));
});

// The tree follows the card at the top of the window.
const atTop = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      one(".tree [aria-current]")?.removeAttribute("aria-current");
      const [tree, leaf] = [one(".tree"), one(`.tree a[href$="#${target.id}"]`)];
      leaf?.setAttribute("aria-current", "location");
      // Not scrollIntoView, which would move the page too.
      if (tree && leaf && Math.abs(leaf.offsetTop - tree.scrollTop - tree.clientHeight / 2) > tree.clientHeight * 0.4) {
        tree.scrollTop = leaf.offsetTop - tree.clientHeight / 2;
      }
    }
  },
  { rootMargin: "-40px 0px -85% 0px" },
);

function watchCards() {
  atTop.disconnect();
  all("#cards > .card").forEach((card) => atTop.observe(card));
}

document.addEventListener("shown", watchCards);
document.addEventListener("extended", watchCards);
watchCards();
