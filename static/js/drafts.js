// Keeps a reason that is typed but not yet saved, for as long as the tab lives.

import { all, on } from "./dom.js";

const REASON = ".finding input[name=reason]";

/** A browser can be set to refuse storage. Then a draft lasts only as long as its page. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

/** @param {Element} within a finding, or something in it */
function keyOf(within) {
  return `reason ${location.pathname} ${within.closest(".finding")?.id}`;
}

function restore() {
  all(".finding.acknowledged").forEach((finding) => storage()?.removeItem(keyOf(finding)));
  for (const field of /** @type {HTMLInputElement[]} */ (all(REASON))) {
    field.value ||= storage()?.getItem(keyOf(field)) ?? "";
  }
}

on("input", REASON, (field) => storage()?.setItem(keyOf(field), /** @type {HTMLInputElement} */ (field).value));

// The next person at this tab is not to see them.
on("submit", "form[action^='/logout']", () => storage()?.clear());

document.addEventListener("shown", restore);
document.addEventListener("extended", restore);
restore();
