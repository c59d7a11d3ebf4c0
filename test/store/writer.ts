// A server that commits without pause, and prints each id once its commit has resolved.
import { Database } from "../../src/store/database.ts";

const database = await Database.open(process.argv[2], "server");
for (let serial = 0; ; serial++) {
  await database.commit([{ table: "gateways", row: { id: String(serial), started_at: 1, seen_at: 1 } }]);
  console.log(String(serial));
}
