{
  const { run, graph } = data;
  const usage = run.result?.usage;
  const tokens = usage && usage.input_tokens + usage.output_tokens;
  const explorer = makeExplorer();
  document.body.classList.add("fixed");
  document.body.append(
    banner("run", run.title, pill(run.result?.status ?? "unfinished"), graph.description, [
      run.id && ["Run", run.id],
      usage && ["Steps", number(run.result.steps)],
      usage && ["Model calls", number(usage.model_calls)],
      usage?.reused_calls && ["Reused", number(usage.reused_calls)],
      tokens && ["Tokens", number(tokens)],
      usage?.cost != null && ["Cost", dollars(usage.cost)],
    ]),
    h("main", explorer.element),
  );
  explorer.show(runView(graph, run));
}
