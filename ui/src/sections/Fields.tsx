// Settings as rows. A switch or a choice applies at once, and typed text on Save or Enter.

import { useState } from "preact/hooks";
import { api } from "../api";
import { useQuery, useTask } from "../hooks";
import { Button, Form, Input, Switch } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { Card, Row } from "../parts/layout";
import { Loaded, Outcome } from "../parts/states";
import type { Field } from "../types";

interface ControlProps {
  field: Field;
  save: (value: string) => Promise<void>;
}

interface FieldsProps {
  title: string;
  keep: (field: Field) => boolean;
  onSaved?: () => void;
}

export function Fields({ title, keep, onSaved }: FieldsProps) {
  const query = useQuery(api.listSettings, { everyMs: 2000 });
  const refresh = () => query.reload().then(onSaved);
  return (
    <Card title={title}>
      <Loaded query={query} waiting="Loading settings…">
        {(fields) =>
          fields
            .filter(keep)
            .map((field) => <FieldRow key={field.key} field={field} onSaved={refresh} />)
        }
      </Loaded>
    </Card>
  );
}

export function describeField({ source, key, help }: Field): string {
  return source === "environment" ? `Set by ${key} in Deskmate’s environment.` : help;
}

function FieldRow({ field, onSaved }: { field: Field; onSaved: () => unknown }) {
  const task = useTask(onSaved);
  const save = (value: string) => task.run(() => api.saveSettings({ [field.key]: value }));
  const isList = field.kind.type === "folders";
  const below = (
    <>
      {isList && <FolderList field={field} save={save} />}
      <Outcome of={task} />
    </>
  );
  return (
    <Row title={field.label} detail={describeField(field)} below={below}>
      <fieldset class="control" disabled={field.source === "environment"}>
        <Control field={field} save={save} />
      </fieldset>
    </Row>
  );
}

function Control({ field, save }: ControlProps) {
  const { kind, label, value } = field;
  switch (kind.type) {
    case "switch":
      return <Switch label={label} on={value === "true"} onChange={(on) => save(String(on))} />;
    case "choice":
      return (
        <span class="select">
          <select
            class="input"
            aria-label={label}
            value={value}
            onChange={(event) => save(event.currentTarget.value)}
          >
            {kind.choices.map((choice) => (
              <option key={choice}>{choice}</option>
            ))}
          </select>
          <Icon name="down" />
        </span>
      );
    case "folders": {
      const add = async (folder: string | null) =>
        folder && save([...folders(field), folder].join(":"));
      return (
        <Button icon="plus" label={`Add to ${label}`} onClick={() => api.pickFolder().then(add)}>
          Add…
        </Button>
      );
    }
    default:
      return <Typed key={value} field={field} save={save} />;
  }
}

function Typed({ field, save }: ControlProps) {
  const [draft, setDraft] = useState(field.value);
  const isSecret = field.kind.type === "secret";
  const isStored = isSecret && field.source !== null;
  const hasChanged = draft !== field.value;
  const submit = () => hasChanged && save(draft).then(() => isSecret && setDraft(""));
  return (
    <Form onSubmit={submit}>
      <Input
        label={field.label}
        secret={isSecret}
        placeholder={isStored ? `Saved in the ${field.source}` : "Not set"}
        value={draft}
        onInput={setDraft}
      />
      {hasChanged && <Button look="primary">Save</Button>}
      {isStored && !hasChanged && (
        <Button label={`Remove ${field.label}`} onClick={() => save("")}>
          Remove
        </Button>
      )}
    </Form>
  );
}

function FolderList({ field, save }: ControlProps) {
  const without = (folder: string) =>
    folders(field)
      .filter((other) => other !== folder)
      .join(":");
  return (
    <>
      {folders(field).map((folder) => (
        <div key={folder} class="line listed">
          <Icon name="folder" />
          <span class="words">{folder}</span>
          <Button
            look="quiet"
            icon="cross"
            label={`Remove ${folder}`}
            disabled={field.source === "environment"}
            onClick={() => save(without(folder))}
          />
        </div>
      ))}
    </>
  );
}

const folders = (field: Field) => field.value.split(":").filter(Boolean);
