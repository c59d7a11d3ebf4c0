import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import type { Send } from "../codec.ts";

/** Sends one response's events, numbered from 0 without gaps. */
export class Events {
  /** The number that the next event gets. */
  next = 0;
  readonly send: Send;

  constructor(send: Send) {
    this.send = send;
  }

  emit(type: string, members: JsonObject): void {
    this.emitJson(type, stringifyJson(members).slice(1, -1));
  }

  /** For the frequent events, whose members are put together as text. */
  emitJson(type: string, members: string): void {
    this.send(type, `{"type":"${type}","sequence_number":${this.next++},${members}}`);
  }
}
