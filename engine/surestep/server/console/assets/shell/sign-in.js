import { isSignedIn, signIn } from "../api/client.js";
import { useAction } from "../api/hooks.js";
import { html, useState } from "../ui/view.js";
import { Failure, Input, onSubmit, Screen } from "./parts.js";

/** The address stays as it is, so a link leads to its place afterwards. @param {{onDone: () => void}} props */
export function SignIn({ onDone }) {
  const [token, setToken] = useState("");
  const action = useAction();
  const submit = () => action.run(() => signIn(token).then(onDone));
  const why = isSignedIn()
    ? "Your sign-in has run out. What you typed is kept."
    : "Whoever runs this server can give you its token.";
  return html`<${Screen} title="Sign in" below=${why} width="tiny">
    <form class="card stack" onSubmit=${onSubmit(submit)}>
      <input hidden autocomplete="username" value="surestep" />
      <${Input} label="Token" type="password" autocomplete="current-password" required
        value=${token} onChange=${setToken} />
      <${Failure} error=${action.error} />
      <button class="button primary">Sign in</button>
    </form>
  <//>`;
}
