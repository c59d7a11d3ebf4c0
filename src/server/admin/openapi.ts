import * as z from "zod";
import type { AdminRoute } from "./route.ts";

const failure = z.object({
  error: z.looseObject({ message: z.string(), code: z.string().nullable(), param: z.string().nullish() }),
});

export function describeRoutes(routes: readonly AdminRoute[]) {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const route of routes)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operation(route) };
  return {
    openapi: "3.1.0",
    info: { title: "Dragoman admin API", version: "1" },
    security: [{ adminKey: [] }],
    paths,
    components: {
      securitySchemes: { adminKey: { type: "http", scheme: "bearer" } },
      responses: { Failure: { description: "The cause of the failure.", content: json(failure, "output") } },
    },
  };
}

function operation({ name, summary, path, query, body, reply, offersCsv }: AdminRoute) {
  const id = { name: "id", in: "path", required: true, schema: { type: "string" } };
  const csv = offersCsv && { "text/csv": { schema: { type: "string" } } };
  return {
    operationId: name,
    summary,
    parameters: [...(path.includes("{id}") ? [id] : []), ...(query ? queryParameters(query) : [])],
    requestBody: body && { required: true, content: json(body, "input") },
    responses: {
      200: { description: "Success.", content: { ...json(reply, "output"), ...csv } },
      default: { $ref: "#/components/responses/Failure" },
    },
  };
}

function queryParameters(query: z.ZodType) {
  const { properties = {}, required = [] } = jsonSchema(query, "input");
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
}

function json(schema: z.ZodType, io: "input" | "output") {
  return { "application/json": { schema: jsonSchema(schema, io) } };
}

function jsonSchema(schema: z.ZodType, io: "input" | "output") {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}
