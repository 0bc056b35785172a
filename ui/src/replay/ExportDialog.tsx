// Exporting all sessions as one record of an incident.

import { Dialog } from "../common/Dialog";
import { exportAll, type Format } from "../daemon/exports";
import { closeDialog } from "../tab/state";

const HOUR = 3600;
const SPANS = {
  "The last 2 hours": 2 * HOUR,
  "The last 8 hours": 8 * HOUR,
  "The last day": 24 * HOUR,
  "The last week": 7 * 24 * HOUR,
  "All that is recorded": Infinity,
};

export function ExportDialog() {
  const save = (form: FormData) => exportAll(form.get("format") as Format, Number(form.get("span")));
  return (
    <Dialog title="Export a record" action="Export" onSubmit={save} onClose={closeDialog}>
      <p>
        One timeline of every session: commands, their output, and who approved what. What looks like a
        credential is masked, but read the file before you share it.
      </p>
      <label>
        Time
        <select name="span">
          {Object.entries(SPANS).map(([label, seconds]) => (
            <option value={seconds}>{label}</option>
          ))}
        </select>
      </label>
      <label>
        Format
        <select name="format">
          <option value="html">One HTML file, with replay</option>
          <option value="md">Markdown</option>
        </select>
      </label>
    </Dialog>
  );
}
