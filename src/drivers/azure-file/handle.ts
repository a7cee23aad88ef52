/** What a volume handle says. Attributes override each part. */
export interface Handle {
  resourceGroup?: string | undefined;
  account?: string | undefined;
  share?: string | undefined;
  secretNamespace?: string | undefined;
  subscriptionId?: string | undefined;
  /** It has the shape that kubelet gives an in-tree `azureFile` volume in a pod's spec, so a pod's author may have written it. */
  fromPodSpec: boolean;
}

/** A static volume's handle may be any text, and then says nothing. */
export function parseHandle(volumeId: string, shareName: string | undefined): Handle {
  const fields = volumeId.split('#').map((field) => field.trim() || undefined);
  if (fields.length < 3) return { fromPodSpec: false };
  const [resourceGroup, account, share] = fields;
  if (resourceGroup !== undefined) {
    return { resourceGroup, account, share, secretNamespace: fields[5], subscriptionId: fields[6], fromPodSpec: false };
  }
  // `#account#share#volume#namespace`. Its author can put `#` in the share's name, so it is read from the end.
  const [volume, podNamespace] = fields.slice(-2);
  const head = volumeId.split('#').slice(0, -2).join('#');
  const fromPodSpec =
    fields.length >= 5 && volume !== undefined && shareName !== undefined && head.trimEnd().endsWith(shareName);
  return { account, share, secretNamespace: fromPodSpec ? podNamespace : fields[4], fromPodSpec };
}
