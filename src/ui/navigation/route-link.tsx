import { type ComponentProps, type ReactNode, use } from 'react';
import { pageRouter, RouterContext } from './route.ts';

/** A link to a route. In a host's page it has no address, which the browser or the host's router would follow. */
export function RouteLink({ href, ...props }: ComponentProps<'a'> & { href: string }): ReactNode {
  const router = use(RouterContext);
  if (router === pageRouter) return <a href={href} {...props} />;
  const asLink: ComponentProps<'a'> = {
    role: 'link',
    tabIndex: 0,
    onClick: () => router.navigate(href),
    onKeyDown: ({ key, currentTarget }) => key === 'Enter' && currentTarget.click(),
  };
  return <a {...props} {...asLink} />;
}
