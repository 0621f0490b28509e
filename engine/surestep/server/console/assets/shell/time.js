/* Moments, as they stand to the present one. */
import { Badge } from "../ui/components.js";
import { moment } from "../ui/format.js";
import { html, useEffect, useState } from "../ui/view.js";

const WORDS = new Intl.RelativeTimeFormat("en", { numeric: "always" });
const HOUR = 3600;
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 24 * HOUR],
  ["hour", HOUR],
  ["minute", 60],
];

/** @param {string} iso */
function useSecondsUntil(iso) {
  const [, tick] = useState({});
  useEffect(() => {
    const timer = setInterval(() => tick({}), 10_000);
    return () => clearInterval(timer);
  }, []);
  return (Date.parse(iso) - Date.now()) / 1000;
}

/** @param {number} seconds */
function relative(seconds) {
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length * (length > HOUR ? 2 : 1));
  return unit && WORDS.format(Math.round(seconds / unit[1]), unit[0]);
}

/** @param {{at: string}} props */
export function Ago({ at }) {
  const words = relative(Math.min(0, useSecondsUntil(at))) ?? "just now";
  return html`<time datetime=${at} title=${moment(at)}>${words}</time>`;
}

/** @param {{at: string | null}} props */
export const Deadline = ({ at }) => at && html`<${Due} at=${at} />`;

/** @param {{at: string}} props */
function Due({ at }) {
  const left = useSecondsUntil(at);
  const words = left <= 0 ? "Overdue" : `Due ${relative(left) ?? "within a minute"}`;
  return html`<${Badge} tone=${left <= 0 ? "bad" : left < HOUR ? "warn" : ""}>
    <time datetime=${at} title=${moment(at)}>${words}</time>
  <//>`;
}
