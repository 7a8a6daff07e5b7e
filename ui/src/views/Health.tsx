// The machine's load, and how each part of Deskmate is doing.

import { useRef } from "preact/hooks";
import { api } from "../api";
import { count, size } from "../format";
import { useQuery } from "../hooks";
import { Chart } from "../parts/Chart";
import { Button } from "../parts/controls";
import type { IconName } from "../parts/Icon";
import { Card, Page, Row } from "../parts/layout";
import { Badge, CONDITIONS, Loaded, Note, Sentence } from "../parts/states";
import type { ViewName, ViewProps } from "../Shell";
import { Clients } from "../sections/Clients";
import type { Check, Health as Report, Sample, Usage } from "../types";

const REFRESH_MS = 2000;
const HISTORY_MS = 15 * 60_000;

/** The icon of each part, and the view in which it is put right, in the order shown. */
const PARTS: Record<string, [IconName, ViewName?]> = {
  Approvals: ["shield", "Settings"],
  Agent: ["spark", "Settings"],
  Telegram: ["send", "Settings"],
  ChatGPT: ["chat", "Connections"],
  Container: ["box"],
  Keychain: ["key", "Settings"],
  Folders: ["folder", "Settings"],
  Rules: ["list"],
  Skills: ["terminal"],
  Jobs: ["clock", "Jobs"],
  Confinement: ["shield"],
  Settings: ["sliders"],
};

export function Health({ running, show }: ViewProps) {
  const history = useRef<Sample[] | null>(null);
  const query = useQuery(
    async () => {
      const [report, earlier] = await Promise.all([
        api.getHealth(),
        history.current ?? api.listSamples(),
      ]);
      const latest = sample(report);
      history.current = [...earlier.filter(({ at }) => at > latest.at - HISTORY_MS), latest];
      return { report, samples: history.current };
    },
    { everyMs: REFRESH_MS },
  );
  const faults = query.data?.report.checks.filter(isBad).length;
  return (
    <Page title="Health" lead={summary(faults, running.approvals_off)}>
      <Loaded query={query} waiting="Checking this computer…">
        {({ report, samples }) => (
          <>
            <Gauges report={report} samples={samples} />
            <Card title="Deskmate">
              {[...report.checks]
                .sort((a, b) => rank(a) - rank(b))
                .map((check) => (
                  <CheckRow key={check.name} check={check} show={show} />
                ))}
            </Card>
            <Clients clients={report.clients} />
            {report.disks.length > 1 && (
              <Card title="Disks">
                {report.disks.map(({ mount, usage }) => (
                  <Row key={mount} icon="disk" title={mount} detail={free(usage)}>
                    <progress aria-label={mount} max={100} value={percent(usage)} />
                  </Row>
                ))}
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Gauges({ report, samples }: { report: Report; samples: Sample[] }) {
  const disk = report.disks[0]?.usage;
  const gauges = [
    ["cpu", "CPU", "All cores"],
    ["memory", "Memory", free(report.memory)],
    ["disk", "Disk", disk ? free(disk) : "None found"],
  ] as const;
  return (
    <div class="gauges">
      {gauges.map(([key, title, detail]) => {
        const now = samples.at(-1)?.[key] ?? 0;
        return (
          <section key={key} class={`card gauge ${now >= 90 ? "warn" : "accent"}`}>
            <h2>{title}</h2>
            <div class="line">
              <strong>{Math.round(now)}%</strong>
              <p>{detail}</p>
            </div>
            <Chart
              label={`Recent ${title} use`}
              points={samples.map((point) => [point.at, point[key]])}
            />
          </section>
        );
      })}
    </div>
  );
}

function CheckRow({ check, show }: { check: Check } & Pick<ViewProps, "show">) {
  const [icon, view] = PARTS[check.name] ?? ["pulse"];
  const [conditionTone, words] = CONDITIONS[check.condition];
  const tone = check.condition === "off" && check.cure ? "warn" : conditionTone;
  const cure = check.cure && (
    <Note
      tone={tone}
      action={view && <Button onClick={() => show(view, check.name)}>Open {view}</Button>}
    >
      <Sentence text={check.cure} />
    </Note>
  );
  return (
    <Row icon={icon} title={check.name} detail={<Sentence text={check.detail} />} below={cure}>
      <Badge tone={tone}>{words}</Badge>
    </Row>
  );
}

function sample(report: Report): Sample {
  const disk = report.disks[0]?.usage;
  return {
    at: Date.now(),
    cpu: report.cpu_percent,
    memory: percent(report.memory),
    disk: disk ? percent(disk) : 0,
  };
}

function summary(faults: number | undefined, approvalsOff: boolean): string {
  if (faults === undefined) return "How this computer and Deskmate are doing.";
  if (faults === 0 && approvalsOff) return "Approvals are off. Everything else is working.";
  return faults
    ? `${count(faults, "thing")} ${faults === 1 ? "needs" : "need"} your attention.`
    : "Everything is working.";
}

const isBad = (check: Check) => check.condition === "bad";
const rank = (check: Check) => (isBad(check) ? -2 : Object.keys(PARTS).indexOf(check.name));
const percent = (usage: Usage) =>
  (100 * usage.used_bytes) / (usage.used_bytes + usage.available_bytes || 1);
const free = (usage: Usage) => `${size(usage.available_bytes)} free`;
