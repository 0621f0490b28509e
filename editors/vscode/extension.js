const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("surestep").get("command");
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
      synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{yaml,yml,json}") },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
