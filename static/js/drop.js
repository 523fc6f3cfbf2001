// Takes a plan that is dropped, chosen or pasted, and keeps its review while the reader looks up a rule.

import { href, on, one, say } from "./dom.js";
import { fetchPage, hasDroppedPlan, showDropped } from "./pages.js";

/** @param {Blob | undefined} plan */
async function review(plan) {
  if (plan) {
    say("Reading the plan…", 60_000);
    await showDropped(plan);
    say("");
  }
}

// All of the page takes the file: a near miss would make the browser open it.
on("dragover", "html:has(#dropzone)", (_, event) => {
  event.preventDefault();
  one("#dropzone")?.classList.add("over");
});

on("dragleave", "html:has(#dropzone)", () => one("#dropzone")?.classList.remove("over"));

on("drop", "html:has(#dropzone)", (_, event) => {
  event.preventDefault();
  one("#dropzone")?.classList.remove("over");
  return review(event.dataTransfer?.files[0]);
});

on("change", "#plan-file", (input) => review(/** @type {HTMLInputElement} */ (input).files?.[0]));

on("submit", "#paste", (form, event) => {
  event.preventDefault();
  return review(new Blob([form.querySelector("textarea")?.value ?? ""]));
});

/**
 * The plan holds secrets, so it may be kept only in this page's memory. The rules are therefore shown in this page too,
 * and this has the content of whichever path is not showing.
 * @type {Map<string, { main: HTMLElement, title: string }>}
 */
const setAside = new Map();
let shownPath = location.pathname;

function showCurrentPath() {
  const [main, next] = [one("main"), setAside.get(location.pathname)];
  if (!main || !next) {
    location.reload();
    return;
  }
  setAside.set(shownPath, { main, title: document.title });
  shownPath = location.pathname;
  main.replaceWith(next.main);
  document.title = next.title;
  one(".top nav [aria-current]")?.removeAttribute("aria-current");
  one(`.top nav [href="${shownPath}"]`)?.setAttribute("aria-current", "page");
  scrollTo(0, 0);
  document.dispatchEvent(new Event("shown"));
}

on("click", "a[href^='/rules']", async (link, event) => {
  if (!hasDroppedPlan() || shownPath !== "/try") {
    return;
  }
  event.preventDefault();
  const page = await fetchPage(href(link));
  const main = one("main", page);
  if (main && shownPath === "/try") {
    setAside.set("/rules", { main, title: page.title });
    history.pushState(null, "", href(link));
    showCurrentPath();
  }
});

addEventListener("popstate", () => {
  if (location.pathname !== shownPath) {
    showCurrentPath();
  }
});
