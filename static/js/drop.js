// Takes a plan that is dropped, chosen or pasted.

import { on, one, say } from "./dom.js";
import { showDropped } from "./pages.js";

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
