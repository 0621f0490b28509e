const { commands, window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const SETTING = "surestep.command";
let client;

async function start(fileEvents) {
  const command = workspace.getConfiguration().get(SETTING);
  client = new LanguageClient(
    "surestep",
    "Surestep",
    { command, args: ["lsp"] },
    {
      // The server says which of these files are its own.
      documentSelector: [
        { scheme: "file", pattern: "**/*.{yaml,yml,json,md,txt,j2,jinja,jinja2,prompt}" },
        { scheme: "untitled", language: "yaml" },
      ],
      synchronize: { fileEvents },
    },
  );
  try {
    await client.start();
  } catch {
    const message = `"${command} lsp" did not start. Give the program's path in ${SETTING}, such as .venv/bin/surestep.`;
    if (await window.showErrorMessage(message, "Open the setting")) {
      commands.executeCommand("workbench.action.openSettings", SETTING);
    }
  }
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = ({ subscriptions }) => {
  const fileEvents = workspace.createFileSystemWatcher("**/*.{yaml,yml,json}");
  const restart = workspace.onDidChangeConfiguration(async (change) => {
    if (change.affectsConfiguration(SETTING)) {
      await stop();
      start(fileEvents);
    }
  });
  subscriptions.push(fileEvents, restart);
  start(fileEvents);
};

exports.deactivate = stop;
