// Settings, in tabs. Each change applies without a restart.

import { useEffect, useState } from "preact/hooks";
import { api } from "../api";
import { useTask } from "../hooks";
import { Button } from "../parts/controls";
import { Card, Page, Row } from "../parts/layout";
import { Outcome } from "../parts/states";
import type { ViewProps } from "../Shell";
import { Agents } from "../sections/Agents";
import { APPROVAL_SWITCHES, Approvals } from "../sections/Approvals";
import { Bot } from "../sections/Bot";
import { Fields } from "../sections/Fields";
import { Folders } from "../sections/Folders";
import { Permissions } from "../sections/Permissions";
import { SecretsInFile } from "../sections/SecretsInFile";
import { Startup } from "../sections/Startup";
import type { Field } from "../types";

const TABS = ["General", "Telegram", "Agent", "Approvals", "Folders"] as const;

/** These have a richer control of their own than a row of the form. */
const SHOWN_ELSEWHERE = ["AGENT_PROVIDER", "KEEP_AWAKE", "WORKING_DIR", ...APPROVAL_SWITCHES];

const inGroup = (group: string) => (field: Field) =>
  field.group === group && !SHOWN_ELSEWHERE.includes(field.key);

export function Settings(props: ViewProps) {
  const [tab, setTab] = useState(TABS.find((name) => name === props.topic) ?? "General");
  // A saved field may change what the section above it shows, so that section starts afresh.
  const [saves, setSaves] = useState(0);
  useEffect(() => void props.onProgress(), [tab]);
  return (
    <Page title="Settings" lead="Changes apply at once, with no restart.">
      <SecretsInFile {...props} />
      <div class="segments">
        {TABS.map((name) => (
          <button key={name} type="button" aria-pressed={name === tab} onClick={() => setTab(name)}>
            {name}
          </button>
        ))}
      </div>
      {tab === "General" && <General {...props} />}
      {tab === "Telegram" && <Bot key={saves} />}
      {tab === "Agent" && <Agents key={saves} />}
      {tab === "Approvals" && <Approvals />}
      {tab === "Folders" && <Folders key={saves} />}
      {tab !== "General" && (
        <Fields key={tab} title="More" keep={inGroup(tab)} onSaved={() => setSaves(saves + 1)} />
      )}
    </Page>
  );
}

function General({ running, progress, onProgress }: ViewProps) {
  const task = useTask(onProgress);
  return (
    <>
      <Startup startsAtLogin={running.starts_at_login} />
      <Permissions />
      <Fields title="Log" keep={inGroup("System")} />
      <Card title="About">
        <Row
          title={`Deskmate ${running.version}`}
          detail={`Settings are in ${progress.settings_file}`}
          below={<Outcome of={task} />}
        >
          <Button onClick={() => task.run(() => api.reachStep("welcome"))}>Run set-up again</Button>
        </Row>
      </Card>
    </>
  );
}
