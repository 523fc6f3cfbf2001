// The reader's place in a list of objects. A link leads to it, and it outlasts a reload, Back and a change of layout.

import { complete, reveal, uncover } from "./cards.js";
import { all, attempt, href, on, one, say } from "./dom.js";
import { extend, show } from "./pages.js";

/**
 * An element by its id, the card that holds it, and how far below the window's top it is.
 * @typedef {{ id: string, card?: string, top: number }} Place
 */

/** The start of an id that names an object or a finding. A line's id goes on with a dash. */
const OBJECT_OR_FINDING = /^o[0-9a-f]{6}[^-]+/;
const SCROLLING_PAUSE = 150;

const cards = () => all("#cards > .card");

/** @param {Element} element */
const topOf = (element) => element.getBoundingClientRect().top;

/**
 * Finds an element, which may be a line that is not loaded yet.
 * @param {string} id
 */
async function find(id) {
  const diff = all(".diff").findLast((candidate) => id.startsWith(`${candidate.dataset.anchor}-`));
  if (diff && !document.getElementById(id)) {
    await complete(diff);
  }
  return document.getElementById(id);
}

/** The line whose number was last clicked, which is in sight already. */
let clickedLine = "";

/** Goes to what the address names, or says that it is gone. */
async function followLink() {
  const url = new URL(location.href);
  const at = url.searchParams.get("at");
  const id = url.hash.slice(1) || at;
  if (!id || id === clickedLine) {
    return;
  }
  const target = await find(id);
  const [card, wanted] = [at && document.getElementById(at), OBJECT_OR_FINDING.exec(id)?.[0]];
  if (target) {
    if (url.hash && !target.matches(":target")) {
      location.replace(url.hash);
    }
    reveal(target);
  } else if (card) {
    reveal(card);
    say("The line or finding that this link leads to is no longer in this object's diff.", 12_000);
  } else if (wanted && !at && one(".review-body")) {
    // Only the server knows which page it is on, or that it is on none.
    url.searchParams.set("at", wanted);
    await show(url);
  }
}

/**
 * Goes by a line rather than by pixels, which change with the layout and with what is unfolded.
 * @returns {Place | undefined}
 */
function currentPlace() {
  const [list, main] = [cards(), one("main")];
  if (!list[0] || !main) {
    return undefined;
  }
  const card = list.find((candidate) => candidate.getBoundingClientRect().bottom > 0) ?? list.at(-1);
  if (!card || topOf(list[0]) > 0) {
    return { id: main.id, top: topOf(main) };
  }
  const mark = [card, ...all(".finding, a.n", card)].find((part) => topOf(part) >= 0 && part.checkVisibility()) ?? card;
  return { id: mark.id, card: card.id, top: topOf(mark) };
}

/** The card of the link that the address holds, while that card is in sight. */
function linkedCard() {
  const card = document.getElementById(location.hash.slice(1))?.closest("#cards > .card");
  return card && topOf(card) < innerHeight && card.getBoundingClientRect().bottom > 0 ? card : null;
}

let scrolling = 0;

/** Notes the place in the browser's history. If the list has grown, or for a link, the address also names the card. */
function remember() {
  clearTimeout(scrolling);
  const [url, linked] = [new URL(location.href), linkedCard()];
  let place = currentPlace();
  if (!place) {
    return;
  }
  if (one("#cards > [data-from-page]")) {
    const card = linked ?? document.getElementById(place.card ?? "");
    if (linked && linked.id !== place.card) {
      // The card above it may be on another page.
      place = { id: linked.id, card: linked.id, top: topOf(linked) };
    }
    const position = { at: card?.id ?? loaded.at, page: card?.getAttribute("data-from-page") ?? loaded.page };
    for (const [name, value] of Object.entries(position)) {
      if (value) {
        url.searchParams.set(name, value);
      } else {
        url.searchParams.delete(name);
      }
    }
    url.hash = linked ? url.hash : "";
  } else if (linked) {
    url.searchParams.set("at", linked.id);
  }
  history.scrollRestoration = "manual";
  history.replaceState({ place }, "", url);
}

/** @param {Place} place */
async function restore({ id, card, top }) {
  const exact = await find(id);
  const mark = exact ?? document.getElementById(card ?? "");
  if (!mark) {
    return;
  }
  uncover(mark);
  const shortfall = () => topOf(mark) - (exact ? top : 0);
  scrollBy(0, shortfall());
  // The page ends too soon after the place, where the reader had the next page's objects in sight.
  if (card && shortfall() > 1) {
    await extend();
    scrollBy(0, shortfall());
  }
}

/** The position that the page was loaded with, and the rest of its address, which says what it lists. */
function partsOfAddress() {
  const query = new URLSearchParams(location.search);
  const [at, page] = [query.get("at"), query.get("page")];
  query.delete("at");
  query.delete("page");
  return { at, page, path: location.pathname, query: query.toString() };
}

let loaded = partsOfAddress();

async function arrive() {
  loaded = partsOfAddress();
  clickedLine = "";
  await (history.state?.place ? restore(history.state.place) : followLink());
  remember();
}

addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(remember, SCROLLING_PAUSE);
});

// Before the click leads anywhere.
document.addEventListener("click", remember, { capture: true });

addEventListener("hashchange", () => void (history.state?.place || attempt(followLink)));

addEventListener("popstate", ({ state }) => {
  const { at, path, query } = partsOfAddress();
  if (path !== loaded.path) {
    return;
  }
  // A filter or a reload may have replaced the list since the reader was at this place.
  const isPlaceLoaded = state?.place?.card ? document.getElementById(state.place.card) : at === loaded.at;
  if (query !== loaded.query || (state?.place && !isPlaceLoaded)) {
    void attempt(() => show(new URL(location.href), state));
  } else if (state?.place) {
    void attempt(() => restore(state.place));
  }
});

// Only the address goes through a sign-in.
document.addEventListener("signed-out", () => {
  const [url, place] = [new URL(location.href), currentPlace()];
  if (place?.card) {
    url.searchParams.set("at", place.card);
    url.hash = place.id;
  }
  history.replaceState(null, "", url);
});

// The address then leads to the line from anywhere, whichever page its object is on.
on("click", "a.n", (number, event) => {
  event.preventDefault();
  const { scrollX, scrollY } = window;
  clickedLine = number.id;
  location.replace(`#${number.id}`);
  scrollTo(scrollX, scrollY);
  const url = new URL(location.href);
  const card = number.closest("#cards > .card");
  if (card) {
    url.searchParams.set("at", card.id);
  }
  history.replaceState(null, "", url);
  remember();
});

on("click", ".layouts a", (link, event) => {
  event.preventDefault();
  const [url, view] = [new URL(location.href), href(link).searchParams.get("view") ?? ""];
  document.cookie = `kubeplan_view=${view}; path=/; max-age=31536000; samesite=lax`;
  url.searchParams.set("view", view);
  return show(url, history.state);
});

document.addEventListener("extended", remember);
document.addEventListener("shown", () => void attempt(arrive));
void attempt(arrive);
