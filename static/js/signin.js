// Takes the address's fragment, which the server never sees, through signing in and out.

import { href, one } from "./dom.js";

const [next, github, signOut] = [one(".sign-in [name=next]"), one("#github"), one("#wrong-account")];

if (next instanceof HTMLInputElement && !next.value.includes("#")) {
  next.value += location.hash;
  const url = href(github);
  url.searchParams.set("next", next.value);
  github?.setAttribute("href", url.href);
}

// A redirect keeps the fragment of its request.
signOut?.setAttribute("action", signOut.getAttribute("action") + location.hash);
