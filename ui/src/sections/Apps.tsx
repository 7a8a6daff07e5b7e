// Connects Claude Desktop, ChatGPT and any other MCP client.

import { useState } from "preact/hooks";
import { api } from "../api";
import { useQuery, useTask } from "../hooks";
import { Button, Copyable, Form, Input, Link } from "../parts/controls";
import { Card, Row } from "../parts/layout";
import { Badge, CONDITIONS, Loaded, Note, Outcome, Sentence } from "../parts/states";
import type { Connection, Snippet } from "../types";

export function Apps() {
  const query = useQuery(api.listConnections, { everyMs: 3000 });
  return (
    <Loaded query={query} waiting="Looking for apps…">
      {({ claude_desktop, tunnel_id, snippets, location_error }) => (
        <Card>
          <ClaudeDesktop connection={claude_desktop} onChange={query.reload} />
          <ChatGpt tunnelId={tunnel_id} onChange={query.reload} />
          {location_error ? (
            <Row
              icon="alert"
              tone="warn"
              title="Move Deskmate to connect apps"
              detail={location_error}
            />
          ) : (
            <OtherClients snippets={snippets} />
          )}
        </Card>
      )}
    </Loaded>
  );
}

function ClaudeDesktop({
  connection,
  onChange,
}: {
  connection: Connection;
  onChange: () => unknown;
}) {
  const task = useTask(onChange);
  const [hasChanged, setChanged] = useState(false);
  const { state, detail } = connection;
  const set = (connected: boolean) => () =>
    task.run(() => api.connectClaudeDesktop(connected).then(() => setChanged(true)));
  const below = (
    <>
      <Outcome of={task} />
      {hasChanged && (
        <Note tone="accent">Quit Claude Desktop and open it again to apply this.</Note>
      )}
    </>
  );
  return (
    <Row icon="spark" tone="accent" title="Claude Desktop" detail={detail} below={below}>
      {state === "connected" && <Badge tone="good">Connected</Badge>}
      {state === "unreadable" && <Badge tone="bad">Needs attention</Badge>}
      {state === "connected" ? (
        <Button label="Remove from Claude Desktop" onClick={set(false)}>
          Remove
        </Button>
      ) : (
        <Button label="Add to Claude Desktop" disabled={state === "unreadable"} onClick={set(true)}>
          {state === "outdated" ? "Repair" : "Add"}
        </Button>
      )}
    </Row>
  );
}

function ChatGpt({ tunnelId, onChange }: { tunnelId: string | null; onChange: () => unknown }) {
  const health = useQuery(api.getHealth, { everyMs: 3000 });
  const task = useTask(() => Promise.all([onChange(), health.reload()]));
  const [isEditing, setEditing] = useState(false);
  const check = tunnelId ? health.data?.checks.find(({ name }) => name === "ChatGPT") : undefined;
  const save = (id: string, key: string) =>
    task.run(async () => {
      const saved = await api.setTunnel(id, key);
      setEditing(false);
      return saved;
    });
  const below = (
    <>
      {check?.cure && (
        <Note tone="bad">
          <Sentence text={check.cure} />
        </Note>
      )}
      {isEditing && <TunnelForm tunnelId={tunnelId} busy={task.busy} save={save} />}
      <Outcome of={task} />
    </>
  );
  const detail = check?.detail ?? "Reaches this computer through OpenAI’s tunnel.";
  return (
    <Row
      icon="chat"
      tone="accent"
      title="ChatGPT"
      detail={<Sentence text={detail} />}
      below={below}
    >
      {check && (
        <Badge tone={CONDITIONS[check.condition][0]}>{CONDITIONS[check.condition][1]}</Badge>
      )}
      {tunnelId && <Button onClick={() => save("", "")}>Disconnect</Button>}
      <Button onClick={() => setEditing(!isEditing)}>
        {isEditing ? "Cancel" : tunnelId ? "Edit" : "Set up"}
      </Button>
    </Row>
  );
}

function TunnelForm(props: {
  tunnelId: string | null;
  busy: boolean;
  save: (id: string, key: string) => unknown;
}) {
  const [id, setId] = useState(props.tunnelId ?? "");
  const [key, setKey] = useState("");
  return (
    <ol class="steps">
      <li>
        Create a tunnel and a runtime key in the{" "}
        <Link url="https://platform.openai.com/settings">OpenAI Platform settings</Link>
      </li>
      <li>
        Enter them here. The key goes in your keychain.
        <Form onSubmit={() => props.save(id, key)}>
          <Input label="Tunnel id" placeholder="tunnel_…" value={id} onInput={setId} />
          <Input
            secret
            label="Tunnel key"
            placeholder={props.tunnelId ? "Saved key" : "Runtime key"}
            value={key}
            onInput={setKey}
          />
          <Button look="primary" busy={props.busy} disabled={!id.trim()}>
            Connect
          </Button>
        </Form>
      </li>
      <li>In ChatGPT on the web, choose Plugins, Add custom MCP server, and then Tunnel.</li>
    </ol>
  );
}

function OtherClients({ snippets }: { snippets: Snippet[] }) {
  const [shown, show] = useState<Snippet>();
  const below = shown && (
    <>
      <div class="segments">
        {snippets.map((snippet) => (
          <button
            key={snippet.client}
            type="button"
            aria-pressed={snippet.client === shown.client}
            onClick={() => show(snippet)}
          >
            {snippet.title}
          </button>
        ))}
      </div>
      <p>{shown.instruction}</p>
      <Copyable text={shown.text} />
    </>
  );
  return (
    <Row
      icon="plug"
      tone="accent"
      title="Other MCP clients"
      detail="Claude Code, Cursor, VS Code and the rest take a short snippet."
      below={below}
    >
      <Button onClick={() => show(shown ? undefined : snippets[0])}>
        {shown ? "Hide" : "Show snippet"}
      </Button>
    </Row>
  );
}
