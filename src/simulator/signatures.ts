import { createHmac } from "node:crypto";
import type { Call } from "./call.ts";
import { newId } from "./values.ts";

const macBytes = 24;

/**
 * One kind of opaque token: claims under an HMAC, in base64. The key is the kind's name, so a token outlives the
 * simulator that made it and means nothing to another vendor. It detects damage, and keeps no secret.
 */
export function sealer<Claims>(kind: string) {
  const mac = (payload: Buffer) => createHmac("sha256", kind).update(payload).digest().subarray(0, macBytes);
  const seal = (claims: Claims): string => {
    const payload = Buffer.from(JSON.stringify([newId("", 8), claims]));
    return Buffer.concat([mac(payload), payload]).toString("base64");
  };
  const open = (token: string): Claims | undefined => {
    const bytes = Buffer.from(token, "base64");
    const payload = bytes.subarray(macBytes);
    return mac(payload).equals(bytes.subarray(0, macBytes)) ? JSON.parse(payload.toString())[1] : undefined;
  };
  return {
    seal,
    open,
    /** Seals reasoning, and logs the signature. */
    sign(call: Call, claims: Claims): string {
      const signature = seal(claims);
      call.record.signatures.push(signature);
      return signature;
    },
    /** Opens reasoning that came back, and logs the signature if it is genuine. */
    verify(call: Call, signature: string): Claims | undefined {
      const claims = open(signature);
      if (claims) call.record.replayed.push(signature);
      return claims;
    },
  };
}
