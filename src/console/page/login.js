// The login form, and logging out.

import { call, credentials } from "./api.js";
import { fill, find, messageOf, part, setText, showText } from "./dom.js";

const dialog = find("login", HTMLDialogElement);
const user = find("login-user", HTMLInputElement);
const password = find("login-password", HTMLInputElement);
const problem = part("login-problem");

/** What is behind the form stays, so that an edit outlasts its token. */
export function askForLogin() {
  if (credentials.token()) {
    credentials.set(credentials.user(), "");
    setText(problem, "Your login has ended. Anything you were editing is kept.");
  }
  part("account").hidden = true;
  if (dialog.open) return;
  user.value = credentials.user();
  dialog.showModal();
  (user.value ? password : user).focus();
}

export function showLoggedIn() {
  dialog.close();
  const account = part("account");
  if (account.hidden) fill(part("user"), showText(credentials.user()));
  account.hidden = !credentials.token();
}

/** @param {() => void} onLogin */
export function setUpLogin(onLogin) {
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  part("login-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const [name, previous] = [user.value, credentials.user()];
    try {
      const { token } = await call("/v3/auth/authenticate", { name, password: password.value });
      credentials.set(name, token);
      setText(problem);
      // Nothing that one user has read may stay for the next.
      if (previous && previous !== name) location.reload();
      else onLogin();
    } catch (error) {
      setText(problem, messageOf(error));
    }
    password.value = "";
  });
  part("logout").addEventListener("click", () => {
    credentials.set("", "");
    location.reload();
  });
}
