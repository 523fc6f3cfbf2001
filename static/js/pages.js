// Fetches pages, to show them or parts of them without a reload. The server draws everything.

import { all, href, on, one, showFailure } from "./dom.js";

/**
 * A plan that is not stored. Every page of it is asked for by sending it again.
 * @type {Blob | null}
 */
let droppedPlan = null;
let underWay = new AbortController();

export function hasDroppedPlan() {
  return droppedPlan !== null;
}

/**
 * Fetches, and puts a failure in the reader's words. If the session has ended, the sign-in form takes the page's place.
 * @param {URL} url
 * @param {RequestInit} [options]
 * @param {URL} [afterSignIn] by default, where the reader is
 */
export async function send(url, options, afterSignIn) {
  const response = await fetch(url, options).catch((error) => {
    throw error instanceof TypeError ? new Error("kubeplan cannot be reached. Check your connection, and try again.") : error;
  });
  if (response.status !== 401) {
    showFailure("");
    return response;
  }
  if (droppedPlan) {
    throw new Error("Your session has ended. To keep this plan, sign in from another tab, and try again here.");
  }
  if (afterSignIn) {
    history.replaceState(null, "", afterSignIn);
  } else {
    document.dispatchEvent(new Event("signed-out"));
  }
  location.reload();
  throw new DOMException("The session has ended.", "AbortError");
}

/**
 * @param {URL} url
 * @param {AbortSignal} [signal]
 * @param {URL} [afterSignIn]
 */
export async function fetchPage(url, signal, afterSignIn) {
  const headers = { "content-type": "application/octet-stream" };
  const plan = droppedPlan && url.pathname === "/try" ? { method: "POST", headers, body: droppedPlan } : {};
  const response = await send(url, { signal, ...plan }, afterSignIn);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) {
    throw new Error(one("#problem", page)?.textContent ?? `The server answered ${response.status}. Try again.`);
  }
  return page;
}

/**
 * Puts another page's content in place of this one's. The field that is being typed in stays as it is.
 * @param {URL} url
 * @param {unknown} [state] for the browser's history
 */
export async function show(url, state = null) {
  underWay.abort();
  underWay = new AbortController();
  const main = one("main");
  main?.setAttribute("aria-busy", "true");
  const page = await fetchPage(url, underWay.signal, url).finally(() => main?.removeAttribute("aria-busy"));
  const next = one("main", page);
  if (!main || !next) {
    return;
  }
  const active = document.activeElement;
  const twin = active?.id ? page.getElementById(active.id) : null;
  const isField = twin && (active instanceof HTMLInputElement || active instanceof HTMLSelectElement);
  const caret = active instanceof HTMLInputElement ? active.selectionStart : null;
  main.replaceWith(next);
  if (isField) {
    twin.replaceWith(active);
    active.focus({ preventScroll: true });
    if (caret !== null && active instanceof HTMLInputElement) {
      active.setSelectionRange(caret, caret);
    }
  } else if (twin?.matches(".card")) {
    twin.focus({ preventScroll: true });
  }
  history.replaceState(state, "", url);
  document.dispatchEvent(new Event("shown"));
}

/** @param {Blob} plan */
export async function showDropped(plan) {
  droppedPlan = plan;
  await show(new URL("/try", location.href)).catch((error) => {
    // A plan that was dropped since may have cut this one short.
    droppedPlan = droppedPlan === plan ? null : droppedPlan;
    throw error;
  });
}

const TYPING_PAUSE = 200;
let pause = 0;

/** Looks the form up anew: during a pause it may have been replaced. */
function applyFilters() {
  clearTimeout(pause);
  const form = one("form[data-live]");
  if (form instanceof HTMLFormElement) {
    form.requestSubmit();
  }
}

on("change", "form[data-live] :is(select, [type=checkbox])", applyFilters);

on("input", "form[data-live] :is([type=search], [type=text])", () => {
  clearTimeout(pause);
  pause = setTimeout(applyFilters, TYPING_PAUSE);
});

/**
 * Where sending the form would lead, without the fields that are empty.
 * @param {HTMLElement} form
 */
function addressOf(form) {
  const url = new URL(location.pathname + (form.getAttribute("action") ?? ""), location.href);
  for (const [name, value] of new FormData(/** @type {HTMLFormElement} */ (form))) {
    if (typeof value === "string" && value) {
      url.searchParams.set(name, value);
    }
  }
  return url;
}

on("submit", "form[data-live], form.page-numbers", (form, event) => {
  if (form.matches("[data-live]") || droppedPlan) {
    event.preventDefault();
    return show(addressOf(form));
  }
  return undefined;
});

const MORE = "#cards + .pager [rel=next]";

/** Adds the next page's objects to the list, and returns them. */
export async function extend() {
  const link = one(MORE);
  if (!link) {
    return [];
  }
  const page = await fetchPage(href(link));
  // A filter has replaced the list meanwhile, or a second click has extended it.
  if (!link.isConnected) {
    return [];
  }
  const cards = all("#cards > .card", page).filter((card) => !document.getElementById(card.id));
  // Says that it came later, and from which page if the list has numbered pages.
  cards.forEach((card) => (card.dataset.fromPage = href(link).searchParams.get("page") ?? ""));
  // The rest is of the plans that the reader began with, so they are told here, and at the top, of any newer ones.
  const notice = one("#outdated", page);
  if (notice && !one("#outdated")) {
    const reminder = /** @type {HTMLElement} */ (notice.cloneNode(true));
    reminder.removeAttribute("id");
    reminder.setAttribute("role", "status");
    one("#cards")?.append(reminder);
    one(".verdict")?.before(notice);
    one("#check")?.remove();
  }
  one("#cards")?.append(...cards);
  link.replaceWith(...all(".pager [rel=next]", page));
  one(".page-numbers")?.replaceWith(...all(".page-numbers", page));
  document.dispatchEvent(new Event("extended"));
  return cards;
}

on("click", MORE, async (_, event) => {
  event.preventDefault();
  (await extend())[0]?.focus({ preventScroll: true });
});

on("click", "main a[href^='?']:not(.fold, .layouts a)", (link, event) => {
  const url = href(link);
  // "More objects" may have brought its target here already.
  if (url.hash && url.searchParams.has("at") && document.getElementById(url.hash.slice(1))) {
    event.preventDefault();
    location.hash = url.hash;
  } else if (droppedPlan) {
    event.preventDefault();
    return show(url);
  }
  return undefined;
});
