{
  const { trials } = data;
  const SERIES = 6;
  const series = (trial) => `series${trials.indexOf(trial) % SERIES}`;
  const oneModel = trials.every((trial) => trial.model === trials[0].model);
  const nameOf = (trial) => (oneModel && trials.length > 1 ? (trial.mode ?? "own modes") : trial.title);
  const named = (trial) => h(`span.series.${series(trial)}`, nameOf(trial));
  const card = (title, note, ...content) =>
    h("section.card", h("div.row", h("h2", title), note && h("small.muted", note)), content);
  const table = (selector, heads, rows) =>
    h(
      "div.scrolls",
      h(
        `table.${selector}`,
        h(
          "thead",
          h(
            "tr",
            heads.map((head) => h("th", head)),
          ),
        ),
        h("tbody", rows),
      ),
    );
  const cells = (...contents) =>
    h(
      "tr",
      contents.map((content) => h("td", content)),
    );
  const at = (rate) => `${rate * 100}%`;
  const member = ([name, text]) => h("p", name && h("span.muted", `${name} `), data.texts[text]);
  const scorers = new Map(data.scorers);
  const scored = (field) => {
    const how = scorers.get(field) ?? "exact";
    return h("span", h("code", field), how !== "exact" && h("small.muted", ` ${how}`));
  };

  function interval(trial, share) {
    const range = `${percent(share.low)}–${percent(share.high)}`;
    const words = `${trial.title}: ${share.count} of ${share.total} right, 95% interval ${range}`;
    return h(
      `div.interval.${series(trial)}`,
      { role: "img", title: words, "aria-label": words },
      h(
        "div.track",
        h("i.range", { style: { left: at(share.low), width: at(share.high - share.low) } }),
        h("i.dot", { style: { left: at(share.rate) } }),
      ),
      h("span", h("b", percent(share.rate)), h("small.muted", range)),
    );
  }

  function accuracy() {
    const fields = [...new Set(trials.flatMap((trial) => trial.fields.map(([name]) => name)))];
    if (!fields.length) return card("Accuracy", null, h("p.muted", "No row has a label."));
    const group = (name, shareOf) =>
      h(
        "div.field",
        name,
        h(
          "div",
          trials.map((trial) => shareOf(trial)?.total > 0 && interval(trial, shareOf(trial))),
        ),
      );
    const ticks = [0, 0.25, 0.5, 0.75, 1].map((rate) =>
      h("small", { style: { left: at(rate) } }, percent(rate)),
    );
    return card(
      "Accuracy",
      "with 95% intervals",
      h("p.key", trials.map(named)),
      fields.length > 1 && group(h("b", "All fields"), (trial) => trial.all_fields),
      fields.map((field) => group(scored(field), (trial) => new Map(trial.fields).get(field))),
      h(
        "div.field.axis",
        { "aria-hidden": "true" },
        h("span"),
        h("div.interval", h("div.ticks.muted", ticks)),
      ),
    );
  }

  function validity() {
    const words = (name) => (name === "valid" ? "valid at once" : name);
    const bar = (trial) => {
      const met = trial.validity.filter(([, share]) => share.count);
      const piece = ([name, share]) => h(`i.${name}`, { style: { flexGrow: share.count } });
      const key = ([name, share]) => h(`span.swatch.${name}`, h("b", percent(share.rate)), ` ${words(name)}`);
      return h("div.outcomes", named(trial), h("div.stack", met.map(piece)), h("p.key", met.map(key)));
    };
    return card("Validity", "the worst that befell each row", trials.map(bar));
  }

  function usage() {
    const row = (name, used, time) => {
      const { model_calls: calls, input_tokens: sent, output_tokens: received, cost } = used;
      const price = cost === null ? h("span.muted", "unknown") : dollars(cost);
      return cells(name, number(calls), number(sent), number(received), price, time);
    };
    const reused = ({ calls, tokens, cost }) =>
      cells(h("span.muted", `Reused, ${number(tokens)} tokens`), number(calls), "", "", cost ? dollars(cost) : "", "");
    const rows = trials.map((trial) => [
      row(named(trial), trial.usage, `${trial.median_row_seconds.toFixed(2)} s`),
      trial.savings.calls > 0 && reused(trial.savings),
      trial.judge_usage && row(h("span.muted", "Its judges"), trial.judge_usage, ""),
      trial.judge_savings.calls > 0 && reused(trial.judge_savings),
    ]);
    return card("Usage", null, table("numbers", ["Trial", "Calls", "Tokens in", "Tokens out", "Cost", "Median row"], rows));
  }

  function sets() {
    const items = (counts) =>
      counts.map(([item, times]) => h("p", h("code", data.texts[item]), h("small.muted", ` × ${number(times)}`)));
    const rows = trials.flatMap((trial) =>
      trial.sets.map(([field, score]) =>
        cells(
          named(trial),
          h("code", field),
          items(score.missed),
          items(score.extra),
          ...[score.precision, score.recall, score.f1, score.macro_f1].map(percent),
        ),
      ),
    );
    const heads = ["Trial", "Field", "Most missed", "Most often extra", "Precision", "Recall", "F1", "Macro F1"];
    return rows.length > 0 && card("Sets", "over the items of all rows", table("sets", heads, rows));
  }

  function confusions() {
    const rows = trials.flatMap((trial) =>
      trial.confusions.map(([field, expected, actual, times]) =>
        cells(
          named(trial),
          h("code", field),
          h("code", data.texts[expected]),
          h("code", data.texts[actual]),
          number(times),
        ),
      ),
    );
    const heads = ["Trial", "Field", "Label", "Taken for", "Rows"];
    return rows.length > 0 && card("Commonest confusions", null, table("confusions", heads, rows));
  }

  function comparison(trial) {
    const { baseline, changes, leftOut, rows, rowCount } = trial.comparison;
    const tones = { gain: "good", loss: "bad" };
    const change = ([name, verdict, summary]) =>
      h("p", h("code", name), ` ${summary} `, verdict in tones && pill(verdict, tones[verdict]));
    const fields = (names, word, tone) => names.length > 0 && h("p", `${names.join(", ")} `, pill(word, tone));
    const changed = (row) =>
      cells(
        [String(row.row), row.was !== row.row && h("small.muted", ` was ${row.was}`)],
        h("div.clipped", row.input.map(member)),
        [fields(row.broken, "broken", "bad"), fields(row.fixed, "fixed", "good")],
      );
    return card(
      "Against the baseline",
      baseline === trial.title ? trial.title : `${trial.title} against ${baseline}`,
      changes.map(change),
      leftOut && h("p.muted", leftOut),
      firstOf(rows.length, rowCount),
      rows.length > 0 && table("changed", ["Row", "Input", "Change"], rows.map(changed)),
    );
  }

  function firstOf(shown, total) {
    const notice = `The first ${number(shown)} of ${number(total)} are shown. “eval --json” prints them all.`;
    return shown < total && h("p.notice", notice);
  }

  function causes() {
    const row = (trial, cause) =>
      cells(
        named(trial),
        [
          h("code", { title: data.texts[cause.example] }, cause.name),
          h("small.muted", ` ${cause.kind} in ${cause.step}`),
        ],
        number(cause.repairs),
      );
    const rows = trials.flatMap((trial) => trial.causes.map((cause) => row(trial, cause)));
    const leftOut = trials.reduce((sum, trial) => sum + trial.causeCount, 0) - rows.length;
    const content = rows.length
      ? table("causes", ["Trial", "Cause", "Repairs"], rows)
      : h("p.muted", "No reply needed a repair.");
    return card("Causes of repairs", leftOut > 0 && `${number(leftOut)} rarer ones are left out`, content);
  }

  function wrongRow(row) {
    const miss = ([field, expected, actual, reason]) =>
      h(
        "p",
        h("span.muted", `${field} `),
        h("code.bad", data.texts[actual]),
        // A judge may need no label.
        !(scorers.get(field)?.startsWith("judge:") && data.texts[expected] === "null") && [
          h("span.muted", " expected "),
          h("code.good", data.texts[expected]),
        ],
        reason !== null && h("span.muted", ` The judge: ${data.texts[reason]}`),
      );
    const more = (label, text) => text !== null && fold("extra", label, () => block(text));
    const extras = h("div.extras", more("Result", row.structured), more("Rejected reply", row.rejected));
    const why = row.error !== null && h("p.muted", data.texts[row.error]);
    return cells(
      String(row.row),
      h("div.clipped", row.input.map(member)),
      [row.misses.map(miss), why, extras],
      pill(row.validity),
    );
  }

  function wrongRows() {
    const list = h("div");
    const tab = (trial) =>
      h("button.tab", { click: () => show(trial) }, named(trial), pill(number(trial.wrongCount)));
    const tabs = trials.map(tab);
    function show(trial) {
      tabs.forEach((button, index) => button.setAttribute("aria-pressed", trials[index] === trial));
      const { wrongRows: rows, wrongCount: total } = trial;
      const content = total
        ? table("wrong", ["Row", "Input", "What is wrong", "Validity"], rows.map(wrongRow))
        : h("p.muted", "No row is wrong.");
      list.replaceChildren(h("div", firstOf(rows.length, total), content));
    }
    show(trials[0]);
    return card("Wrong rows", null, h("div.tabs", tabs), list);
  }

  const listed = (title, lines) => lines.length > 0 && card(title, null, bullets(lines));
  const subtitle = oneModel && trials.length ? `${data.data} on ${trials[0].model}` : data.data;
  document.body.append(
    banner("eval", data.workflow, data.unmet.length > 0 && pill("failed"), subtitle, [
      trials.length > 0 && ["Rows", number(trials[0].rows)],
      ["Trials", number(trials.length)],
      data.badRowCount > 0 && ["Bad rows", number(data.badRowCount)],
    ]),
    h(
      "main.cards",
      listed("Why it failed", data.unmet),
      listed("Warnings", data.warnings),
      trials.length > 0 && [
        h("div.pair", accuracy(), validity()),
        trials.filter((trial) => trial.comparison).map(comparison),
        sets(),
        confusions(),
        h("div.pair", usage(), causes()),
        wrongRows(),
        trials.map((trial) => listed(`No verdict from the judge, ${trial.title}`, trial.unjudged)),
      ],
      listed("Rows that could not be run", data.badRows),
    ),
  );
}
