import { Button, FileButton, Group, Input, Pill } from '@mantine/core';
import { useFileWidgetProps, type WidgetProps } from '@rjsf/utils';
import type { ReactNode } from 'react';

/** The theme's own widget drops the file when the field takes only one. */
export function FileWidget(props: WidgetProps): ReactNode {
  const { id, label, hideLabel, value, multiple = false, required, rawErrors, options, onChange } = props;
  const { filesInfo, handleChange, handleRemove } = useFileWidgetProps(value, onChange, multiple);
  const locked = props.disabled || props.readonly;

  function attach(chosen: File | File[] | null): void {
    const transfer = new DataTransfer();
    for (const file of [chosen ?? []].flat()) transfer.items.add(file);
    if (transfer.files.length > 0) void handleChange(transfer.files);
  }

  return (
    <Input.Wrapper
      id={id}
      label={hideLabel ? undefined : label}
      required={required}
      error={rawErrors?.join('. ')}
    >
      <Group gap="xs" my={4}>
        {/* A new input after each change lets a removed file be chosen again. */}
        <FileButton
          key={filesInfo.length}
          multiple={multiple}
          accept={options.accept as string | undefined}
          onChange={attach}
        >
          {(opener) => (
            <Button {...opener} id={id} variant="default" size="xs" disabled={locked}>
              {multiple ? 'Add files' : 'Choose a file'}
            </Button>
          )}
        </FileButton>
        {filesInfo.map(({ name }, position) => (
          <Pill
            // biome-ignore lint/suspicious/noArrayIndexKey: two files may share a name
            key={position}
            withRemoveButton={!locked}
            removeButtonProps={{ 'aria-label': `Remove ${name}`, 'aria-hidden': false, tabIndex: 0 }}
            onRemove={() => handleRemove(position)}
          >
            {name}
          </Pill>
        ))}
      </Group>
    </Input.Wrapper>
  );
}
