import { GoogleAuth } from "google-auth-library";
import { pathSegment } from "../../paths.ts";
import type { Complete } from "../../platform.ts";

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";

/**
 * Without a `projectId`, the credentials' own project takes the place of `placeholder` in each path.
 * `onProject` hears of each project that a request names.
 */
export function withGoogleToken(
  keyFilename: string | undefined,
  projectId: string | undefined,
  placeholder: string,
  onProject: (project: string) => void,
): Complete {
  const auth = new GoogleAuth({ scopes: SCOPE, keyFilename, projectId });
  return async (request) => {
    const headers = { ...Object.fromEntries(await auth.getRequestHeaders()), ...request.headers };
    const project = projectId ?? (await auth.getProjectId());
    onProject(project);
    if (headers["x-goog-user-project"]) onProject(headers["x-goog-user-project"]);
    const path = projectId ? request.path : request.path.replace(placeholder, pathSegment(project));
    return { ...request, path, headers };
  };
}
