/* Text from users and models, shown so that it cannot pass for something else. */
import { html } from "../ui/view.js";

const INVISIBLE = /((?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
const OVERRIDING = /([\u202a-\u202e\u2066-\u2069])/u;
const JSON_STRING = /("(?:[^"\\]|\\.)*")/;

/** @param {string} text @param {RegExp} pattern */
function marked(text, pattern) {
  return text.split(pattern).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const code = piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return html`<mark class="code-point">U+${code}</mark>`;
  });
}

/** @param {string} text */
export const hasInvisible = (text) => INVISIBLE.test(text);

/** Every character can be seen, and no string reorders what is around it. @param {{json: string}} props */
export function ExactJson({ json }) {
  const pieces = json.split(JSON_STRING);
  return html`<pre class="exact" dir="ltr">${pieces.map((piece, index) =>
    index % 2 ? html`<bdi dir="ltr">${marked(piece, INVISIBLE)}</bdi>` : piece,
  )}</pre>`;
}

/** Prose in any script. Only what would turn its order round is marked. @param {{text: string}} props */
export const Prose = ({ text }) => html`<bdi class="prose">${marked(text, OVERRIDING)}</bdi>`;
