// A job's settings.

import { settingsEditor } from "./settings_editor.js";

export const settingsTab = ({ name, ask, signal }) =>
  settingsEditor({
    signal,
    draftKey: `settings of job ${name}`,
    load: () => ask("settings"),
    save: (changes) => ask("set", { changes }),
  });
