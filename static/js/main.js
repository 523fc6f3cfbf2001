// Every page reads without this. It adds the keyboard, loading in place, and copy buttons.

import "./cards.js";
import "./drafts.js";
import "./drop.js";
import "./keyboard.js";
import "./place.js";
import "./signin.js";
import { on, one, say, showFailure } from "./dom.js";

on("click", "[data-copy]", async (button) => {
  const code = one("code", button.parentElement ?? button);
  if (!code) {
    return;
  }
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (isSecureContext) {
    await navigator.clipboard.writeText(code.textContent);
    say("Copied");
  } else {
    getSelection()?.selectAllChildren(code);
    say("Selected: press Ctrl+C or ⌘C to copy");
  }
});

// Reloading the answer to a form would send the form again.
const answered = one("[data-address]");
if (answered) {
  history.replaceState(null, "", answered.dataset.address);
}

on("submit", "form[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) {
    event.preventDefault();
  }
});

/** Short enough that a person who has stopped the browser can soon send the form again. */
const SECOND_CLICK_MILLISECONDS = 5000;

// A second click would throw the first answer away, which may hold a token that is shown only once.
on("submit", "form[method=post]", (form, event) => {
  if (Date.now() - Number(form.dataset.sentAt) < SECOND_CLICK_MILLISECONDS) {
    event.preventDefault();
  } else {
    form.dataset.sentAt = String(Date.now());
  }
});

on("click", "#failure button", () => showFailure(""));
