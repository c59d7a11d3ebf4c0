import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import type { Accounts } from "../../accounts/accounts.ts";
import { invalidRequest } from "../../conversation/errors.ts";
import type { Gateway } from "../../exchange/gateway.ts";
import type { CsvFile } from "./csv.ts";

/** What the admin routes work on. */
export interface AdminContext {
  accounts: Accounts;
  gateway: Gateway;
}

interface Description<Query, Body, Reply> {
  method: "GET" | "POST" | "PATCH" | "DELETE";
  /** May hold one parameter, written `{id}`. */
  path: `/admin/${string}`;
  /** The operation's name in the OpenAPI description. */
  name: string;
  summary: string;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  reply: z.ZodType<Reply>;
  offersCsv?: boolean;
}

interface Input<Query, Body> {
  id: string;
  query: Query;
  body: Body;
}

export interface AdminRoute extends Description<unknown, unknown, unknown> {
  answer(context: AdminContext, input: Input<unknown, unknown>): Promise<unknown>;
}

/** Declares a route. Its schemas check the input, type the handler and describe it in OpenAPI. */
export function adminRoute<Query, Body, Reply>(
  description: Description<Query, Body, Reply>,
  handle: (context: AdminContext, input: Input<Query, Body>) => Promise<NoInfer<Reply> | CsvFile>,
): AdminRoute {
  return {
    ...description,
    // Without a schema the type is unknown, and the handler has nothing to read.
    answer: (context, { id, query, body }) =>
      handle(context, {
        id,
        query: (description.query && checked(description.query, query)) as Query,
        body: (description.body && checked(description.body, body)) as Body,
      }),
  };
}

function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  const issue = error?.issues[0];
  if (issue) throw invalidRequest(toDotPath(issue.path), issue.message);
  return data as T;
}
