import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import type { ProviderSettings } from "../../../settings/schema.ts";
import type { Complete } from "../../platform.ts";

export function withAwsSignature(settings: ProviderSettings, region: string): Complete {
  const { access_key_id, secret_access_key, session_token, profile } = settings;
  const credentials =
    access_key_id && secret_access_key
      ? { accessKeyId: access_key_id, secretAccessKey: secret_access_key, sessionToken: session_token }
      : defaultProvider({ profile, parentClientConfig: { region } });
  const signer = new SignatureV4({ service: "bedrock", region, credentials, sha256: Sha256 });
  return async (request) => {
    const { protocol, host, hostname } = new URL(request.origin);
    const body = Array.isArray(request.body) ? Buffer.concat(request.body) : request.body;
    const { method, path } = request;
    const { headers } = await signer.sign({
      method,
      protocol,
      hostname,
      path,
      headers: { ...request.headers, host },
      body,
    });
    return { ...request, headers, body };
  };
}
