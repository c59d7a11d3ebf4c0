import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import pg from "pg";

const { DRAGOMAN_TEST_POSTGRES: cluster, DRAGOMAN_TEST_POSTGRES_CONTROL: controlProgram } = process.env;
if (!cluster) throw new Error("These tests need a cluster: run them with `npm run test:postgres`.");

/** The address of a new, empty database in the throwaway cluster. */
export async function newPostgres() {
  const name = `test_${randomBytes(6).toString("hex")}`;
  const client = new pg.Client(cluster);
  await client.connect();
  await client.query(`create database ${name}`);
  await client.end();
  return new URL(name, cluster).href;
}

/** `stop`, `start` or `restart`. */
export function control(action) {
  return promisify(execFile)(controlProgram, [action]);
}
