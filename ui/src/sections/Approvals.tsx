// The approval switches. A change that disables the gate is saved only after a confirmation.

import { useState } from "preact/hooks";
import { api } from "../api";
import { useQuery, useTask } from "../hooks";
import { Button, Switch } from "../parts/controls";
import { Card, Row } from "../parts/layout";
import { Loaded, Note, Outcome } from "../parts/states";
import type { Field } from "../types";
import { describeField } from "./Fields";

export const APPROVAL_SWITCHES = ["APPROVALS", "REQUIRE_APPROVAL_FOR_ALL"];

export function Approvals() {
  const query = useQuery(api.listSettings, { everyMs: 2000 });
  const task = useTask(query.reload);
  const [confirmingKey, setConfirmingKey] = useState<string>();
  const switches = query.data?.filter(({ key }) => APPROVAL_SWITCHES.includes(key)) ?? [];
  const isOn = (key: string) =>
    switches.some((field) => field.key === key && field.value === "true");
  const isOverridden = !isOn("APPROVALS") && isOn("REQUIRE_APPROVAL_FOR_ALL");
  const save = (changes: Record<string, string>) => {
    setConfirmingKey(undefined);
    return task.run(() => api.saveSettings(changes));
  };
  const toggle = ({ key }: Field, on: boolean) =>
    !on && (key === "APPROVALS" || isOverridden)
      ? setConfirmingKey(key)
      : save({ [key]: String(on) });
  const confirmation = (
    <Note
      tone="bad"
      action={
        <>
          <Button
            look="danger"
            onClick={() => save({ APPROVALS: "false", REQUIRE_APPROVAL_FOR_ALL: "false" })}
          >
            Turn off approvals
          </Button>
          <Button look="primary" onClick={() => setConfirmingKey(undefined)}>
            Keep asking
          </Button>
        </>
      }
    >
      Turn off all approvals? Any agent or client could then read, change and delete your files
      without asking.
    </Note>
  );
  return (
    <>
      <Card title="When to ask">
        <Loaded query={query} waiting="Loading settings…">
          {() =>
            switches.map((field) => (
              <Row
                key={field.key}
                title={field.label}
                detail={
                  isOverridden && field.key === "APPROVALS"
                    ? "Changes still ask while “Ask before reads too” is on."
                    : describeField(field)
                }
                below={confirmingKey === field.key && confirmation}
              >
                <fieldset class="control" disabled={field.source === "environment"}>
                  <Switch
                    label={field.label}
                    on={isOn(field.key)}
                    onChange={(on) => toggle(field, on)}
                  />
                </fieldset>
              </Row>
            ))
          }
        </Loaded>
      </Card>
      <Outcome of={task} />
    </>
  );
}
