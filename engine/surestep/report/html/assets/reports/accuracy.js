/* The bars of an evaluation: accuracy with its intervals, and validity. */
import { Card } from "../ui/components.js";
import { percent } from "../ui/format.js";
import { html } from "../ui/view.js";
import { named, rangeOf, seriesOf } from "./scoring.js";

/** @import { Content } from "../ui/view.js" */
/** @import { Scores, Share, Trial } from "./data.js" */

/** @param {number} rate */
const at = (rate) => `${rate * 100}%`;

/** @param {{series: string, name: string, share: Share}} props */
function Interval({ series, name, share }) {
  const words = `${name}: ${share.count} of ${share.total} right, 95% interval ${rangeOf(share)}`;
  return html`<div class="interval ${series}" role="img" title=${words} aria-label=${words}>
    <div class="track">
      <i class="range" style=${{ left: at(share.low), width: at(share.high - share.low) }} />
      <i class="dot" style=${{ left: at(share.rate) }} />
    </div>
    <span><b>${percent(share.rate)}</b><small class="muted">${rangeOf(share)}</small></span>
  </div>`;
}

/** @param {{data: Scores}} props */
export function Accuracy({ data }) {
  const { trials } = data;
  const fields = [...new Set(trials.flatMap((trial) => trial.fields.map(([name]) => name)))];
  if (!fields.length) return html`<${Card} title="Accuracy"><p class="muted">No row has a label.</p><//>`;
  /** @param {Content} name @param {(trial: Trial) => Share | undefined} shareOf */
  const group = (name, shareOf) => html`<div class="scored">
    <span>${name}</span>
    <div>
      ${trials.map((trial) => {
        const share = shareOf(trial);
        return share?.total
          ? html`<${Interval} series=${seriesOf(data, trial)} name=${trial.title} share=${share} />`
          : null;
      })}
    </div>
  </div>`;
  /** @param {string} field */
  const scored = (field) => {
    const how = new Map(data.scorers).get(field) ?? "exact";
    return html`<code>${field}</code>${how !== "exact" && html`<small class="muted"> ${how}</small>`}`;
  };
  return html`<${Card} title="Accuracy" note="with 95% intervals">
    <p class="key">${trials.map((trial) => named(data, trial))}</p>
    ${fields.length > 1 && group(html`<b>All fields</b>`, (trial) => trial.all_fields)}
    ${fields.map((field) => group(scored(field), (trial) => new Map(trial.fields).get(field)))}
    <div class="scored axis" aria-hidden="true">
      <span />
      <div class="interval"><div class="ticks muted">
        ${[0, 0.25, 0.5, 0.75, 1].map((rate) => html`<small style=${{ left: at(rate) }}>${percent(rate)}</small>`)}
      </div></div>
    </div>
  <//>`;
}

/** @param {{data: Scores}} props */
export function Validity({ data }) {
  /** @param {Trial} trial */
  const bar = (trial) => {
    const met = trial.validity.filter(([, share]) => share.count);
    return html`<div class="outcomes">
      ${named(data, trial)}
      <div class="shares">${met.map(([name, share]) => html`<i class=${name} style=${{ flexGrow: share.count }} />`)}</div>
      <p class="key">
        ${met.map(
          ([name, { rate }]) =>
            html`<span class="swatch ${name}"><b>${percent(rate)}</b> ${name === "valid" ? "valid at once" : name}</span>`,
        )}
      </p>
    </div>`;
  };
  return html`<${Card} title="Validity" note="the worst that befell each row">${data.trials.map(bar)}<//>`;
}
