import { Button, Center } from '@mantine/core';
import { useCallbackRef, useElementSize } from '@mantine/hooks';
import { type ReactNode, useId, useMemo, useRef, useState, useSyncExternalStore } from 'react';
import { getOwn } from '../../../forms/json.ts';
import { setValue } from '../../../yaml/edit.ts';
import type { Edit } from '../../../yaml/edit-data.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import { lazyComponent } from '../../common/feedback/error-boundary.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { saveFile } from '../../common/values/file-link.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { DraftNotices, DraftStatus } from '../publishing/draft-status.tsx';
import { type Opened, useOpened } from '../publishing/opened.ts';
import { PublishDialog } from '../publishing/publish-dialog.tsx';
import { useDraft } from '../publishing/use-draft.ts';
import { createSource, type DesignIssue } from '../source.ts';
import type { TextPlace } from '../text/text-view.tsx';
import classes from './frame.module.css';
import { TextHistory } from './history.ts';
import { kinds } from './kinds.tsx';
import { ProblemBar } from './problem-bar.tsx';
import type { DesignerProps } from './props.ts';
import { Toolbar, type View } from './toolbar.tsx';
import { refusalOf, useCheck } from './use-check.ts';
import { useNeighbourFocus } from './use-neighbour-focus.ts';
import { useUndoKeys } from './use-undo-keys.ts';
import { VisualView } from './visual-view.tsx';

const TextView = lazyComponent(async () => (await import('../text/text-view.tsx')).TextView);

const minWidthForBoth = 1000;

export function LoadedFrame(props: DesignerProps): ReactNode {
  const query = useOpened(props.kind, props.base);
  const { t } = useI18n();
  return (
    <>
      <Loaded query={query}>{(opened) => <Frame {...props} opened={opened} />}</Loaded>
      {/* In a dialog or a host's page, the browser's Back button does not lead out. */}
      {query.isError && props.onClose && (
        <Center>
          <Button variant="subtle" onClick={props.onClose}>
            {t('Back')}
          </Button>
        </Center>
      )}
    </>
  );
}

/** The toolbar, the two views of one text, and its problems. */
function Frame(props: DesignerProps & { opened: Opened }): ReactNode {
  const { kind, base, newName, about, opened, onClose, onPublished } = props;
  const { t } = useI18n();
  const toast = useToast();
  const titleId = useId();
  const fileInput = useRef<HTMLInputElement>(null);
  const { Visual, Trial, untitled, textLabel } = kinds[kind];
  const [history] = useState(
    () =>
      new TextHistory(
        opened.text || (newName ? setValue('', [kind === 'workflow' ? 'id' : 'name'], newName) : ''),
      ),
  );
  const { text, data, isReadable, canUndo, canRedo, editCount } = useSyncExternalStore(
    history.subscribe,
    history.read,
  );
  const draft = useDraft(opened, text, history.dataOf);
  const check = useCheck(kind, text);
  const onFocus = useNeighbourFocus(text);
  const undoKeys = useUndoKeys(history, text);
  const [dialog, setDialog] = useState<'trial' | 'publish'>();

  const { ref: panes, width } = useElementSize();
  const isWide = width >= minWidthForBoth;
  const [wantedView, setView] = useState<View>('design');
  const view = wantedView === 'both' && !isWide ? 'text' : wantedView;
  // Once it has been shown, the text view stays, so that it keeps its cursor.
  const [hasText, setHasText] = useState(false);
  if (view !== 'design' && !hasText) setHasText(true);
  const [revealed, setRevealed] = useState<DataPath>();
  const [textPlace, setTextPlace] = useState<TextPlace>();

  const host = useMemo(
    () => ({
      edit: (edit: Edit) => history.edit(edit),
      showInText(path: DataPath, otherwise: TextPlace = { offset: 0 }) {
        const offset = history.offsetOf(path);
        setView((current) => (current === 'design' ? 'both' : current));
        setTextPlace(offset === undefined || path.length === 0 ? { ...otherwise } : { offset });
      },
    }),
    [history],
  );
  const source = useMemo(() => createSource(data, check.issues, host), [data, check.issues, host]);

  function reveal({ path, line = 1, column = 1 }: DesignIssue): void {
    if (view === 'text' || !isReadable || (path.length === 0 && line > 1)) {
      host.showInText(path, { line, column });
      return;
    }
    setRevealed([...path]);
    if (view === 'both') setTextPlace({ offset: history.offsetOf(path) ?? 0, keepsFocus: true });
  }

  const showMistake = useCallbackRef(() => {
    const { line = 1, column = 1 } = check.issues[0] ?? {};
    host.showInText([], { line, column });
  });

  async function open(file: File | undefined): Promise<void> {
    if (!file) return;
    const refuse = (message: string): void => toast({ tone: 'danger', text: message });
    const tooLarge = refusalOf(t, file.size);
    if (tooLarge) return refuse(tooLarge);
    const content = await file.text().catch(() => undefined);
    if (content === undefined) return refuse(t('The file could not be read.'));
    const garbled = refusalOf(t, file.size, content);
    if (garbled) return refuse(garbled);
    history.replace(content);
    if (text.trim() !== '')
      toast({ tone: 'success', text: t('The file has replaced your text. You can undo that.') });
  }

  const nameIn = (...values: unknown[]): string | undefined =>
    values.find((value): value is string => typeof value === 'string' && value.trim() !== '');
  const name = nameIn(getOwn(data, 'id'), getOwn(data, 'name'));
  const title = nameIn(
    getOwn(data, 'title'),
    getOwn(getOwn(data, 'jsonSchema'), 'title'),
    name && humanize(name),
  );
  const download = (): void =>
    saveFile(new Blob([text]), `${name ?? kind}.${/^\s*[{/]/.test(text) ? 'json' : 'yaml'}`);
  function discard(): void {
    history.replace(draft.keeper.discard());
    toast({ tone: 'success', text: t('Your changes were discarded. You can undo that.') });
  }
  const closeDialog = (): void => setDialog(undefined);

  return (
    <>
      <section
        className={classes.frame}
        aria-labelledby={titleId}
        tabIndex={-1}
        onFocus={onFocus}
        {...undoKeys}
      >
        <Toolbar
          {...{ titleId, view, isWide, onClose }}
          title={title ?? untitled(t)}
          status={<DraftStatus draft={draft} />}
          onView={setView}
          onUndo={canUndo ? history.undo : undefined}
          onRedo={canRedo ? history.redo : undefined}
          onOpenFile={() => fileInput.current?.click()}
          onDownload={text.trim() === '' ? undefined : download}
          onDiscard={text === opened.published.text ? undefined : discard}
          hasTrial={Trial !== undefined}
          onTry={check.isSendable ? () => setDialog('trial') : undefined}
          onPublish={check.isSendable ? () => setDialog('publish') : undefined}
        />
        <input
          ref={fileInput}
          type="file"
          accept=".yaml,.yml,.json,.txt"
          hidden
          onChange={({ currentTarget: input }) => {
            void open(input.files?.[0]);
            // Otherwise the same file could not be chosen again.
            input.value = '';
          }}
        />
        <div className={classes.notices}>
          {about}
          <DraftNotices draft={draft} onReplace={history.replace} />
        </div>
        <div ref={panes} className={classes.panes}>
          <div className={classes.pane} hidden={view === 'text'}>
            <VisualView
              {...{ Visual, source, isReadable, revealed, editCount }}
              onReplace={history.replace}
              onShowText={showMistake}
            />
          </div>
          <div className={classes.pane} hidden={view === 'design'}>
            {hasText && (
              <TextView
                {...{ kind, text, history }}
                label={textLabel(t)}
                issues={check.isCurrent || !check.isSendable ? check.issues : undefined}
                place={textPlace}
              />
            )}
          </div>
        </div>
        <ProblemBar check={check} data={data} showsLines={view !== 'design'} onChoose={reveal} />
      </section>
      {dialog === 'trial' && Trial && <Trial text={text} base={base} onClose={closeDialog} />}
      {dialog === 'publish' && (
        <PublishDialog
          draft={draft}
          text={text}
          expectedName={newName}
          onReplace={history.replace}
          onPublished={onPublished}
          onClose={closeDialog}
        />
      )}
    </>
  );
}
