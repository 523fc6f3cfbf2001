// Every page reads without this. It adds the keyboard, loading in place, and copy buttons.

import "./cards.js";
import "./drop.js";
import "./keyboard.js";
import { on, one, say } from "./dom.js";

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
