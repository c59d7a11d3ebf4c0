// An offline provider: the simulator, started on loopback when it is first called.
import { randomUUID } from "node:crypto";
import { asGatewayError } from "../../conversation/errors.ts";
import { FORMATS } from "../../conversation/format.ts";
import { lazily, type PlatformFactory } from "../platform.ts";
import { vendorLayout } from "./vendors.ts";

export const demo: PlatformFactory = () => {
  const apiKey = randomUUID();
  let stop: (() => Promise<void>) | undefined;
  const started = lazily(async () => {
    try {
      const { startSimulator } = await import("../../simulator/index.ts");
      const simulator = await startSimulator({ apiKey, log: false });
      stop = simulator.close;
      return simulator.url;
    } catch (error) {
      throw asGatewayError(error);
    }
  });
  return {
    ...vendorLayout("http://127.0.0.1", "/v1", [...FORMATS]),
    ownKey: apiKey,
    complete: async (request) => ({ ...request, origin: await started() }),
    close: async () => stop?.(),
  };
};
