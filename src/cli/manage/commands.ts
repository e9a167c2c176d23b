import type { Command } from 'commander';

export function addManageCommands(_program: Command): void {}
