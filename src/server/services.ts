import type { Gateway } from "../exchange/gateway.ts";
import type { State } from "../state/state.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Bodies } from "./body.ts";

/** What the routes work with. */
export interface Services {
  gateway: Gateway;
  bodies: Bodies;
  state: State;
  metrics: Metrics;
}
