// What may happen without asking, and the means to take it back.

import { api } from "../api";
import { fromNow } from "../format";
import { useQuery, useTask } from "../hooks";
import { Button } from "../parts/controls";
import { Card, Page, Row } from "../parts/layout";
import { Empty, Loaded, Outcome, Sentence } from "../parts/states";
import type { ViewProps } from "../Shell";

export function Grants({ running, show }: ViewProps) {
  const query = useQuery(api.listGrants, { on: "changed", everyMs: 5000 });
  const task = useTask(query.reload);
  return (
    <Page title="Grants" lead="What you have allowed to happen without asking again.">
      <Outcome of={task} />
      {running.approvals_off && (
        <Card>
          <Row
            icon="alert"
            tone="warn"
            title="Approvals are off"
            detail="Anything runs at once, with your full rights, whatever is granted here."
          >
            <Button onClick={() => show("Settings", "Approvals")}>Open Settings</Button>
          </Row>
        </Card>
      )}
      <Loaded query={query} waiting="Loading grants…">
        {(grants) =>
          grants.length ? (
            <Card>
              {grants.map(({ id, description, expires_at }) => (
                <Row
                  key={id}
                  icon={expires_at === null ? "shield" : "clock"}
                  title={<Sentence text={description} />}
                  detail={
                    expires_at === null
                      ? "Until you revoke it"
                      : `Ends ${fromNow(expires_at, Date.now())}`
                  }
                >
                  <Button look="danger" onClick={() => task.run(() => api.revokeGrant(id))}>
                    Revoke
                  </Button>
                </Row>
              ))}
            </Card>
          ) : running.approvals_off ? null : (
            <Empty icon="shield" title="No grants">
              <p>
                When you answer a request with Always or Trust this folder, it is listed here, and
                you can revoke it at any time.
              </p>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
