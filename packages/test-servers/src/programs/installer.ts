/** One way to get a program. */
export interface Installer {
  /** What a person would type to do the same. */
  readonly command: string;
  /** Whether this user can run it on this machine. */
  usable(): boolean;
  install(): Promise<void>;
  /** Folders off the PATH in which a finished install has its programs. */
  folders(): string[];
}
